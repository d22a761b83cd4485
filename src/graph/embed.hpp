#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/contents.hpp"

namespace mortar::detail {

/// What embedding needs of a ModelProto. The views point into it.
struct ModelParts {
  std::string_view graph;
  std::vector<std::string_view> functions;
  std::map<std::string, std::string> metadata;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::set<std::string> initializers;
};

/// Throws `invalid_model` if it is damaged.
ModelParts split_model(std::string_view model);

using Rename = std::function<std::string(std::string_view)>;

/// The nodes, weights and types of the model's graph as fields of a GraphProto, under new names.
/// `prefix` goes before the nodes' names.
std::string renamed_body(const EmbeddedModel& model, const Rename& rename, std::string_view prefix);

}  // namespace mortar::detail
