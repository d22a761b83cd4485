#pragma once

#include <string>

#include "session/open.hpp"

namespace mortar::detail {

/// Registers `session.options.operators`, which the session then keeps alive.
void add_own_operators(SessionState& session, const ModelSource& model, OrtSessionOptions* native);

/// What to do if the runtime's complaint is of an operator that it does not know; otherwise empty.
std::string advise_on_operators(const std::string& complaint, const SessionOptions& options);

}  // namespace mortar::detail
