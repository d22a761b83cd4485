#include "session/shared_weights.hpp"

#include <map>
#include <mutex>

namespace mortar {
using namespace detail;

struct SharedWeights::State {
  std::mutex mutex;
  std::map<const Environment*, Owned<OrtPrepackedWeightsContainer>> containers;
};

SharedWeights::SharedWeights() : state_(std::make_shared<State>()) {}

OrtPrepackedWeightsContainer* detail::shared_weights_of(const SessionState& session) {
  if (!session.options.shared_weights) return nullptr;
  const Environment& env = session.env;
  auto& shared = *Access::state(*session.options.shared_weights);
  const std::lock_guard lock(shared.mutex);
  auto& container = shared.containers[&env];
  if (container == nullptr) {
    container =
        env.make(env.api.ReleasePrepackedWeightsContainer, env.api.CreatePrepackedWeightsContainer);
  }
  return container.get();
}

}  // namespace mortar
