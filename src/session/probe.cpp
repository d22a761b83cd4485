#include <mortar/graph.hpp>

#include "session/open.hpp"

namespace mortar {

ProviderStatus Runtime::probe(const Provider& provider) const {
  using namespace detail;
  using Stage = Fallback::Stage;
  Graph graph;
  graph.output("y", graph.node("Relu", {graph.input("x", ElementType::float32, {1, 4})}));
  const std::vector<std::byte> model = graph.serialize();
  SessionOptions options{.runtime = *this, .providers = {provider}, .threads = 1, .name = "probe"};
  const std::string& name = options.providers.front().name = canonical_name(provider.name);
  try {
    open_session({.bytes = model}, options);
    return {name, true, true, true};
  } catch (const ProviderFailure& failure) {
    const Stage stage = failure.details.stage;
    return {name, stage != Stage::unsupported_here, stage == Stage::registration, false,
            failure.what()};
  } catch (const LoadFailure& failure) {
    return {name, true, true, false, failure.what()};
  }
}

}  // namespace mortar
