#include "session/shared_weights.hpp"

#include <map>

#include "support/brief_lock.hpp"

namespace mortar {
using namespace detail;

struct SharedWeights::State {
  std::map<const Environment*, Owned<OrtPrepackedWeightsContainer>> containers;
};

SharedWeights::SharedWeights() : state_(std::make_shared<State>()) {}

OrtPrepackedWeightsContainer* detail::shared_weights_of(const SessionState& session) {
  if (!session.options.shared_weights) return nullptr;
  const Environment& env = session.env;
  auto& shared = *Access::state(*session.options.shared_weights);
  auto unless_known =
      env.make(env.api.ReleasePrepackedWeightsContainer, env.api.CreatePrepackedWeightsContainer);
  const BriefLock lock(&shared);
  return shared.containers.try_emplace(&env, std::move(unless_known)).first->second.get();
}

}  // namespace mortar
