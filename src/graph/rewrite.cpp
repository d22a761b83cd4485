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
    {model, 7, graph},
    {model, 25, function},
    {function, 7, node},
    {function, 11, attribute},
    {graph, 1, node},
    {graph, 5, tensor},
    {graph, 15, sparse_tensor},
    {node, 5, attribute},
    {attribute, 5, tensor},
    {attribute, 6, graph},
    {attribute, 10, tensor},
    {attribute, 11, graph},
    {attribute, 22, sparse_tensor},
    {attribute, 23, sparse_tensor},
    {sparse_tensor, 1, tensor},
    {sparse_tensor, 2, tensor},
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
