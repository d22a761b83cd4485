#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <mortar/graph.hpp>

namespace mortar::detail {

/// Values are numbers, unique in the process, until the model is written. Only then are names made
/// up, so subgraphs that were built apart cannot clash. Zero is an omitted input.
using ValueId = std::uint64_t;

constexpr int default_opset = 18;

/// The version of a domain other than the standard one, where none is stated.
inline int default_version(std::string_view domain) { return domain == "ai.onnx.ml" ? 3 : 1; }

/// An input or output.
struct Port {
  std::string name;
  ValueId value = 0;
  /// A TypeProto, or nothing.
  std::string type;
};

struct Constant {
  std::string name;
  ValueId value = 0;
  /// A TensorProto without its name.
  std::shared_ptr<const std::string> tensor;
};

struct Node {
  std::string domain;
  std::string type;
  std::string name;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Attribute> attributes;
};

struct EmbeddedModel {
  /// A GraphProto.
  std::shared_ptr<const std::string> graph;
  /// By their names in that graph.
  std::map<std::string, ValueId> inputs;
  std::vector<Port> outputs;
  /// Inputs that were fed, and so lose any default.
  std::set<std::string> fed;
  /// Where its external data is. Empty for a model that was given as bytes.
  std::filesystem::path folder;
  std::vector<std::string> external_files;
  /// Those of `external_files` that its functions use.
  std::set<std::string> files_of_functions;
};

struct GraphContents {
  GraphOptions options;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Constant> constants;
  std::vector<std::variant<Node, EmbeddedModel>> steps;
  /// The names of the inputs and constants.
  std::map<std::string, ValueId, std::less<>> named;
  /// Embedded models' FunctionProtos.
  std::set<std::string> functions;
  int embedded_ir_version = 0;
};

/// The whole ModelProto. `destination` is the file that it is for, if that is known.
std::string write_model(const GraphContents& graph, const std::filesystem::path& destination = {});

}  // namespace mortar::detail
