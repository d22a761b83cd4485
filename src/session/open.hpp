#pragma once

#include <memory>

#include "session/model_source.hpp"
#include "session/state.hpp"

namespace mortar::detail {

/// The runtime refused the model. Whether the model or a provider is to blame is not yet known.
struct LoadFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One attempt, with exactly `options.providers`, whose names are canonical. `options.runtime`
/// and `options.name` are set. Throws ProviderFailure, LoadFailure or Error.
std::shared_ptr<SessionState> open_session(const ModelSource& model, const SessionOptions& options);

}  // namespace mortar::detail
