#pragma once

// A backend's stubs accept most settings and ignore them, so Mortar refuses those itself.

#include "session/state.hpp"

namespace mortar::detail {

/// Throws `unsupported` for an option that the session's runtime would not honour.
void require_options(const SessionState& session);

/// Throws `unsupported` for an input or output that the session's runtime could not pass.
void require_value_kinds(const SessionState& session);

/// Whether the status means an operator or a type that the backend lacks. Where there are
/// providers, one of them may be to blame instead.
bool backend_lacks(const Environment& env, const OrtStatus* status);

/// Whether the status of a load means that the runtime itself did not start. The browser's starts
/// only with its first session.
bool cannot_start(const SessionState& session, const OrtStatus* status);

/// Whether the status of a load means that another part of the program started this runtime first,
/// and without a shared pool.
bool lacks_shared_pool(const Environment& env, const OrtStatus* status);

}  // namespace mortar::detail
