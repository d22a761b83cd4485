#include "graph/rewrite.hpp"

#include <array>

namespace mortar::detail {
namespace {

struct Nesting {
  Message outer;
  std::uint32_t field;
  Message inner;
};

using enum Message;
constexpr auto nestings = std::to_array<Nesting>({
    {model, ModelProto::graph, graph},
    {model, ModelProto::functions, function},
    {function, FunctionProto::node, node},
    {function, FunctionProto::attribute_proto, attribute},
    {graph, GraphProto::node, node},
    {graph, GraphProto::initializer, tensor},
    {graph, GraphProto::sparse_initializer, sparse_tensor},
    {node, NodeProto::attribute, attribute},
    {attribute, AttributeProto::t, tensor},
    {attribute, AttributeProto::g, graph},
    {attribute, AttributeProto::tensors, tensor},
    {attribute, AttributeProto::graphs, graph},
    {attribute, AttributeProto::sparse_tensor, sparse_tensor},
    {attribute, AttributeProto::sparse_tensors, sparse_tensor},
    {sparse_tensor, SparseTensorProto::values, tensor},
    {sparse_tensor, SparseTensorProto::indices, tensor},
});

}  // namespace

std::string rewrite_each(Message wanted, Message kind, std::string_view message,
                         const std::function<std::string(std::string_view)>& change) {
  std::string result = rewrite(message, [&](std::uint32_t field, std::string_view contents) {
    for (const Nesting& nesting : nestings) {
      if (nesting.outer == kind && nesting.field == field) {
        return rewrite_each(wanted, nesting.inner, contents, change);
      }
    }
    return std::string(contents);
  });
  if (kind == wanted) return change(result);
  return result;
}

}  // namespace mortar::detail
