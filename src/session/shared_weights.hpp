#pragma once

#include "session/state.hpp"

namespace mortar::detail {

/// The container behind `options.shared_weights`, or null.
OrtPrepackedWeightsContainer* shared_weights_of(const SessionState& session);

}  // namespace mortar::detail
