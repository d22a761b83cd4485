#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "session/model_source.hpp"

namespace mortar::detail {

/// The model with each text locale that this system lacks replaced by one that changes case alike.
/// Nothing if it needs no change, or cannot be read.
std::optional<std::string> with_installed_locales(const ModelSource& model);

/// What to add to a runtime's complaint, if that is about a missing locale.
std::string advise_on_locale(std::string_view runtime_says);

}  // namespace mortar::detail
