#include "session/probe.hpp"

#include <algorithm>

#include <mortar/graph.hpp>

#include "session/captured_graphs.hpp"
#include "session/open.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;
namespace {

using Stage = Fallback::Stage;

/// Returns why the session cannot run on made-up inputs, or nothing.
std::string try_run(const std::shared_ptr<SessionState>& state) {
  const auto session = Access::wrap<Session>(state);
  try {
    // A graph captured now would fix the made-up shapes.
    session.run(random_inputs(session.inputs()),
                {.config = state->captured ? KeyValues{{"gpu_graph_id", "-1"}} : KeyValues{}});
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

/// Throws ProviderFailure or LoadFailure unless the provider runs a convolution.
void run_convolution(const Runtime& runtime, Provider provider) {
  Graph graph;
  const GraphValue image = graph.input("x", ElementType::float32, {1, 4, 8, 8});
  const GraphValue filtered = graph.node(
      "Conv", {image, graph.constant(Tensor<float>({4, 4, 3, 3}))}, {{"kernel_shape", {3, 3}}});
  graph.output("y", graph.node("Relu", {filtered}), ElementType::float32, {1, 4, 6, 6});
  const std::vector<std::byte> model = graph.serialize();
  std::erase_if(provider.options, [](const auto& option) { return is_capture_key(option.first); });
  std::string problem = try_run(open_session(
      {.bytes = model},
      {.runtime = runtime, .providers = {provider}, .threads = 1, .name = "a trial convolution"}));
  if (problem.empty()) return;
  if (const ProviderKind* kind = find_kind(provider.name); kind && !kind->needs.empty()) {
    problem += concat("\n  It needs ", kind->needs, '.');
  }
  throw ProviderFailure({provider.name, Stage::registration, problem});
}

}  // namespace

void detail::require_late_libraries(const std::shared_ptr<SessionState>& session) {
  const std::vector<Provider>& providers = session->options.providers;
  const auto cuda = std::ranges::find(providers, "cuda", &Provider::name);
  if (cuda == providers.end() || session->env.has_run_cudnn) return;
  // With this option the user has chosen to go without.
  const auto wanted = cuda->options.find("enable_cudnn");
  if (wanted != cuda->options.end() && wanted->second == "0") return;
  try {
    run_convolution(session->runtime, *cuda);
    session->env.has_run_cudnn = true;
  } catch (const ProviderFailure&) {
    if (!try_run(session).empty()) throw;  // many a model needs no cuDNN
  } catch (const LoadFailure& failure) {
    if (!try_run(session).empty()) {
      throw ProviderFailure({cuda->name, Stage::registration, failure.what()});
    }
  }
}

ProviderStatus Runtime::probe(const Provider& provider) const {
  Provider canonical = provider;
  const std::string name = canonical.name = canonical_name(provider.name);
  try {
    run_convolution(*this, std::move(canonical));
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
