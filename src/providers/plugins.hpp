#pragma once

#include "providers/kind.hpp"

namespace mortar::detail {

/// Registers a plug-in, and returns the names of its providers. `kind` is what it should hold.
std::vector<std::string> load_plugin(Environment& env, const std::filesystem::path& library,
                                     const ProviderKind* kind = nullptr);

}  // namespace mortar::detail
