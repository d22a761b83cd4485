#pragma once

#include <memory>

#include "session/state.hpp"

namespace mortar::detail {

/// CUDA's provider opens cuDNN only in the first run that needs it, when it is too late to fall
/// back. Throws ProviderFailure if that would fail for this session.
void require_late_libraries(const std::shared_ptr<SessionState>& session);

}  // namespace mortar::detail
