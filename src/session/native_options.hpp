#pragma once

#include "session/open.hpp"

namespace mortar::detail {

/// The runtime's form of `session.options`, with its providers appended. It fills in the session's
/// providers and what follows from them. Throws ProviderFailure for one that does not register.
Owned<OrtSessionOptions> make_native_options(SessionState& session, const ModelSource& model);

}  // namespace mortar::detail
