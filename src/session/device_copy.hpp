#pragma once

#include "session/state.hpp"

namespace mortar::detail {

/// Copies between tensors of one type and shape, of which at least one is on a session's device.
void copy_on_device(SessionState& session, const TensorBase& source,
                    const AnyMutableView& destination);

/// The providers for a session that only moves data to and from the memory of `providers`.
std::vector<Provider> providers_for_copying(const std::vector<Provider>& providers);

}  // namespace mortar::detail
