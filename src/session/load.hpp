#pragma once

#include "session/open.hpp"

namespace mortar::detail {

/// Loads a model on the providers that work, as the options' fallback policy allows.
std::shared_ptr<SessionState> load_session(const ModelSource& model, const SessionOptions& options);

}  // namespace mortar::detail
