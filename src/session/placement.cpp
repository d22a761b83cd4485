#include "session/placement.hpp"

#include <algorithm>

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

std::map<std::string, std::size_t> operators_on(const SessionState& session,
                                                std::string_view provider) {
  std::map<std::string, std::size_t> operators;
  for_each_placement(session, [&](const std::string& name, auto nodes) {
    if (name != provider) return;
    for (const OrtEpAssignedNode* node : nodes) {
      ++operators[session.env.get<const char*>(session.env.api.EpAssignedNode_GetOperatorType,
                                               node)];
    }
  });
  return operators;
}

}  // namespace mortar::detail
