#include "session/placement.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace mortar::detail {
namespace {

/// Calls `visit(provider, nodes)` for each part of the graph.
template <class Visit>
void for_each_placement(const SessionState& session, Visit visit) {
  const Environment& env = session.env;
  const OrtEpAssignedSubgraph* const* parts = nullptr;
  const auto count =
      env.get<std::size_t>(env.api.Session_GetEpGraphAssignmentInfo, session.handle.get(), &parts);
  for (const OrtEpAssignedSubgraph* part : std::span(parts, count)) {
    const OrtEpAssignedNode* const* nodes = nullptr;
    const auto node_count = env.get<std::size_t>(env.api.EpAssignedSubgraph_GetNodes, part, &nodes);
    visit(canonical_name(env.get<const char*>(env.api.EpAssignedSubgraph_GetEpName, part)),
          std::span(nodes, node_count));
  }
}

OperatorCounts operators_on_cpu(const SessionState& session) {
  const Environment& env = session.env;
  OperatorCounts operators;
  for_each_placement(session, [&](const std::string& provider, auto nodes) {
    if (!is_cpu(provider)) return;
    for (const OrtEpAssignedNode* node : nodes)
      ++operators[env.get<const char*>(env.api.EpAssignedNode_GetOperatorType, node)];
  });
  return operators;
}

}  // namespace

void report_providers(SessionState& session) {
  std::vector<ProviderUse>& uses = session.report.providers;
  for (const ActiveProvider& provider : session.providers) {
    if (provider.name != "cpu") uses.push_back({provider.name});
  }
  uses.push_back({"cpu"});
  if (!session.env.supports(Feature::node_placement)) return;

  std::vector<ProviderUse> counted = uses;
  std::erase_if(counted, [](const ProviderUse& use) { return use.name == "auto"; });
  for (ProviderUse& use : counted) use.nodes = 0;
  bool any_placed = false;
  for_each_placement(session, [&](const std::string& provider, auto nodes) {
    auto use = std::ranges::find_if(counted,
                                    [&](auto& each) { return same_provider(provider, each.name); });
    if (use == counted.end()) use = counted.insert(counted.end() - 1, {provider, 0});
    *use->nodes += nodes.size();
    any_placed = true;
  });
  // An .ort model was placed when it was saved, and the runtime then records nothing.
  if (any_placed) uses = std::move(counted);
}

std::vector<PlacedPart> placed_parts(const SessionState& session) {
  const Environment& env = session.env;
  std::vector<PlacedPart> parts;
  if (!env.supports(Feature::node_placement)) return parts;
  for_each_placement(session, [&](const std::string& provider, auto nodes) {
    OperatorCounts operators;
    for (const OrtEpAssignedNode* node : nodes) {
      const std::string domain = env.get<const char*>(env.api.EpAssignedNode_GetDomain, node);
      const auto* type = env.get<const char*>(env.api.EpAssignedNode_GetOperatorType, node);
      ++operators[domain.empty() || domain == "ai.onnx" ? type : domain + "::" + type];
    }
    parts.push_back({provider, std::move(operators)});
  });
  return parts;
}

void check_placement(const SessionState& session, const std::vector<Provider>& providers,
                     bool strict) {
  const auto accelerator = std::ranges::find_if_not(providers, &Provider::is_cpu);
  if (accelerator == providers.end()) return;
  std::size_t on_cpu = 0;
  std::size_t elsewhere = 0;
  for (const ProviderUse& use : session.report.providers)
    (is_cpu(use.name) ? on_cpu : elsewhere) += use.nodes.value_or(0);
  if (on_cpu == 0) return;

  if (strict) {
    std::vector<std::string> left;
    for (const auto& [type, count] : operators_on_cpu(session))
      left.push_back(concat(count, ' ', type));
    throw ProviderFailure(
        {accelerator->name, Fallback::Stage::model_load,
         concat("strict mode refuses the nodes that it leaves to the CPU: ", join(left, ", "))});
  }
  if (elsewhere == 0 && accelerator->name != "auto") {
    throw ProviderFailure({accelerator->name, Fallback::Stage::model_load,
                           concat("it takes none of the model's ", on_cpu, " nodes")});
  }
}

}  // namespace mortar::detail
