// The table's entries that describe a loaded model: its signature, and where its nodes run.

#include "table.hpp"

namespace mortar::web {
namespace {

using SessionHandle = const OrtSession*;
using Part = const OrtEpAssignedSubgraph*;

/// Mortar asks these only of an .ort model, whose file it cannot read.
template <std::vector<ValueInfo> host::LoadedModel::* List>
void add_signature_entries(auto& count, auto& name, auto& type) {
  count = Checked([](SessionHandle session, auto* out) { *out = (session->model.*List).size(); });
  name = Checked([](SessionHandle session, std::size_t index, OrtAllocator* allocator, char** out) {
    *out = copy_text(allocator, (session->model.*List).at(index).name);
  });
  type = Checked([](SessionHandle session, std::size_t index, OrtTypeInfo** out) {
    *out = new OrtTypeInfo{{(session->model.*List).at(index).type}};
  });
}

const std::vector<Part>& parts_of(const OrtSession& session) {
  if (!session.parts.empty()) return session.part_handles;
  for (const auto& [provider, operators] : session.model.placement) {
    OrtEpAssignedSubgraph& part = session.parts.emplace_back();
    part.provider = provider.c_str();
    for (const std::string& type : operators) {
      part.nodes.push_back(reinterpret_cast<const OrtEpAssignedNode*>(type.c_str()));
    }
    session.part_handles.push_back(&part);
  }
  return session.part_handles;
}

void add_placement_entries(OrtApi& api) {
  api.Session_GetEpGraphAssignmentInfo =
      Checked([](SessionHandle session, auto* parts, std::size_t* count) {
        *parts = parts_of(*session).data();
        *count = parts_of(*session).size();
      });
  api.EpAssignedSubgraph_GetEpName =
      Checked([](Part part, const char** out) { *out = part->provider; });
  api.EpAssignedSubgraph_GetNodes = Checked([](Part part, auto* nodes, std::size_t* count) {
    *nodes = part->nodes.data();
    *count = part->nodes.size();
  });
  api.EpAssignedNode_GetOperatorType = Checked([](const OrtEpAssignedNode* node, const char** out) {
    *out = reinterpret_cast<const char*>(node);
  });
}

}  // namespace

void add_description_entries(OrtApi& api) {
  add_signature_entries<&host::LoadedModel::inputs>(
      api.SessionGetInputCount, api.SessionGetInputName, api.SessionGetInputTypeInfo);
  add_signature_entries<&host::LoadedModel::outputs>(
      api.SessionGetOutputCount, api.SessionGetOutputName, api.SessionGetOutputTypeInfo);
  add_placement_entries(api);
}

}  // namespace mortar::web
