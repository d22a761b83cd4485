#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <mortar/signature.hpp>

namespace mortar {
namespace detail {
struct GraphContents;
class GraphWriter;
}  // namespace detail

class Graph;

/// An input, a constant or a node's output. The default one stands for an omitted input.
class GraphValue {
 public:
  GraphValue() = default;

 private:
  friend class Graph;
  explicit GraphValue(std::uint64_t id) : id_(id) {}

  std::uint64_t id_ = 0;
};

/// A setting of a node: `{"axis", 1}`, `{"perm", {0, 2, 1}}`, `{"body", graph}`. It copies its
/// value.
class MORTAR_API Attribute {
 public:
  Attribute(std::string_view name, std::integral auto value) : name_(name) {
    set(static_cast<std::int64_t>(value));
  }
  Attribute(std::string_view name, std::floating_point auto value) : name_(name) {
    set(static_cast<float>(value));
  }
  Attribute(std::string_view name, std::string_view value);
  Attribute(std::string_view name, ElementType value) : Attribute(name, static_cast<int>(value)) {}
  Attribute(std::string_view name, const TensorBase& value);
  Attribute(std::string_view name, const ValueType& value);
  /// The subgraph may use values of the graphs around it.
  Attribute(std::string_view name, const Graph& value);

  /// A list of integers, floats, strings, tensors or graphs.
  template <class T>
  Attribute(std::string_view name, std::initializer_list<T> values)
      : Attribute(name, std::vector<T>(values)) {}
  template <class T>
  Attribute(std::string_view name, const std::vector<T>& values) : name_(name) {
    if constexpr (std::integral<T>) {
      set(std::vector<std::int64_t>(values.begin(), values.end()));
    } else if constexpr (std::floating_point<T>) {
      set(std::vector<float>(values.begin(), values.end()));
    } else if constexpr (std::derived_from<T, TensorBase>) {
      set(std::vector<AnyView>(values.begin(), values.end()));
    } else if constexpr (std::same_as<T, Graph>) {
      set(values);
    } else {
      set(std::vector<std::string_view>(values.begin(), values.end()));
    }
  }

 private:
  friend class Graph;
  friend class detail::GraphWriter;

  void set(std::int64_t value);
  void set(float value);
  void set(const std::vector<std::int64_t>& values);
  void set(const std::vector<float>& values);
  void set(const std::vector<std::string_view>& values);
  void set(const std::vector<AnyView>& values);
  void set(const std::vector<Graph>& values);

  std::string name_;
  std::string encoded_;
  std::vector<std::shared_ptr<const detail::GraphContents>> graphs_;
  bool is_list_of_graphs_ = false;
};

/// The outputs of a model that was put into a graph.
class MORTAR_API EmbeddedOutputs {
 public:
  /// These throw if there is no such output.
  GraphValue operator[](std::string_view name) const;
  GraphValue operator[](std::size_t position) const;
  const std::vector<std::string>& names() const noexcept MORTAR_LIFETIMEBOUND { return names_; }

 private:
  friend class Graph;

  std::vector<std::string> names_;
  std::vector<GraphValue> values_;
};

struct GraphOptions {
  /// The version of the standard operators. Zero is that of an embedded model, or else 18.
  int opset = 0;
  /// The versions of other domains. One that is not listed has version 1; "ai.onnx.ml" has 3.
  std::map<std::string, int> domains{};
  /// Zero is the oldest that `opset` allows, so that the most runtimes accept the model.
  int ir_version = 0;
  ModelMetadata metadata{};
};

/// Builds an ONNX model node by node. It needs no runtime. Copies are independent.
class MORTAR_API Graph {
 public:
  Graph();
  explicit Graph(const GraphOptions& options);
  Graph(const Graph& other);
  Graph& operator=(const Graph& other);
  ~Graph();

  GraphValue input(std::string_view name, ElementType type, std::vector<Dimension> shape);
  GraphValue input(std::string_view name, const ValueType& type);
  /// An input with a default: one of `Session::overridable_initializers()`.
  GraphValue input(std::string_view name, const TensorBase& default_value);

  /// Copies the tensor into the model. A name lets `SessionOptions::shared_initializers` refer to
  /// it.
  GraphValue constant(const TensorBase& tensor) { return constant({}, tensor); }
  GraphValue constant(std::string_view name, const TensorBase& tensor);

  /// `type` is "Relu", or "com.microsoft::Gelu" in another domain. `name` appears in errors and
  /// profiles; an empty one is made up.
  GraphValue node(std::string_view type, const std::vector<GraphValue>& inputs,
                  const std::vector<Attribute>& attributes = {}, std::string_view name = {}) {
    return node(1, type, inputs, attributes, name).front();
  }
  /// `auto [values, indices] = graph.node<2>("TopK", {x, k});`
  template <std::size_t Outputs>
  std::array<GraphValue, Outputs> node(std::string_view type, const std::vector<GraphValue>& inputs,
                                       const std::vector<Attribute>& attributes = {},
                                       std::string_view name = {}) {
    std::array<GraphValue, Outputs> values;
    std::ranges::copy(node(Outputs, type, inputs, attributes, name), values.begin());
    return values;
  }
  std::vector<GraphValue> node(std::size_t outputs, std::string_view type,
                               const std::vector<GraphValue>& inputs,
                               const std::vector<Attribute>& attributes = {},
                               std::string_view name = {});

  /// Copies in an existing model, with its metadata. `inputs` feeds its inputs by name; those left
  /// out become inputs of this graph. External data stays where the model names it, unless that
  /// name would stand for two files: then it is copied in when the graph is written.
  EmbeddedOutputs embed(const std::filesystem::path& model,
                        const std::map<std::string, GraphValue>& inputs = {});
  EmbeddedOutputs embed(std::span<const std::byte> model,
                        const std::map<std::string, GraphValue>& inputs = {});

  void output(std::string_view name, GraphValue value, ElementType type,
              std::vector<Dimension> shape);
  void output(std::string_view name, GraphValue value, const ValueType& type);
  /// Leaves the type to the runtime's inference. Tools that do not infer need one of the others.
  void output(std::string_view name, GraphValue value);

  ModelMetadata& metadata() noexcept;
  /// The version of the standard operators, as things stand.
  int opset() const noexcept;

  /// The model, for `Session::from_bytes`. Protobuf limits it to 2 GiB.
  std::vector<std::byte> serialize() const;
  void save(const std::filesystem::path& path) const;

 private:
  friend class Attribute;

  std::unique_ptr<detail::GraphContents> contents_;
};

}  // namespace mortar
