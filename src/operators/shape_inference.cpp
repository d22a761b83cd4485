#include "operators/shape_inference.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "operators/attributes.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;
namespace {

/// Not a std::exception, so that an operator's own handlers let it through.
struct UnknownRank {};

ValueType input_type(const OperatorApi& api, const OrtShapeInferContext* context,
                     std::size_t index) {
  return api.declared_type(api.get<OrtTensorTypeAndShapeInfo*>(
      api.table.ShapeInferContext_GetInputTypeShape, context, index));
}

/// Empty if the attribute is of another kind.
std::optional<std::string> read_bytes(const OperatorApi& api, const OrtOpAttr* attribute,
                                      OrtOpAttrType kind) {
  std::size_t size = 0;
  std::int64_t unused = 0;
  // The call for the size fails in some versions, since the buffer is too small.
  api.take_message(api.table.ReadOpAttr(attribute, kind, &unused, 0, &size));
  std::string bytes(std::max(size, sizeof(unused)), '\0');
  OrtStatus* status = api.table.ReadOpAttr(attribute, kind, bytes.data(), bytes.size(), &size);
  if (!api.take_message(status).empty()) return std::nullopt;
  bytes.resize(size);
  return bytes;
}

template <class T>
std::vector<T> as_numbers(const std::string& bytes) {
  std::vector<T> numbers(bytes.size() / sizeof(T));
  if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(T));
  return numbers;
}

std::vector<std::string> as_strings(std::string_view bytes) {
  std::vector<std::string> strings;
  for (std::size_t end = 0; (end = bytes.find('\0')) != std::string_view::npos;) {
    strings.emplace_back(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
  }
  return strings;
}

void publish(const OperatorApi& api, const OrtShapeInferContext* context, std::size_t index,
             ElementType type, const std::vector<Dimension>& shape, const std::string& owner) {
  // The runtime would store an axis with neither size nor name as a size of -1. Equal names promise
  // equal sizes, so each gets a name of its own.
  static std::atomic<std::size_t> unknown_axes = 0;
  std::vector<std::int64_t> sizes;
  std::vector<std::string> symbols;
  for (const Dimension& axis : shape) {
    sizes.push_back(axis.is_fixed() ? axis.size : -1);
    const bool unnamed = !axis.is_fixed() && axis.symbol.empty();
    symbols.push_back(unnamed ? concat(owner, '_', unknown_axes++) : axis.symbol);
  }
  std::vector<const char*> names(symbols.size());
  std::ranges::transform(symbols, names.begin(), &std::string::c_str);

  const OrtApi& table = api.table;
  const Released<OrtTensorTypeAndShapeInfo> info(
      api.get<OrtTensorTypeAndShapeInfo*>(table.CreateTensorTypeAndShapeInfo),
      table.ReleaseTensorTypeAndShapeInfo);
  api.check(table.SetTensorElementType(info.get(), static_cast<ONNXTensorElementDataType>(type)));
  api.check(table.SetDimensions(info.get(), sizes.data(), sizes.size()));
  api.check(table.SetSymbolicDimensions(info.get(), names.data(), names.size()));
  // It fails for an optional output that the node leaves out, and the context has no count of them.
  api.take_message(table.ShapeInferContext_SetOutputTypeShape(context, index, info.get()));
}

}  // namespace

std::size_t ShapeInference::input_count() const {
  return api_.get<std::size_t>(api_.table.ShapeInferContext_GetInputCount, context_);
}

std::vector<Dimension> ShapeInference::input(std::size_t index) const {
  if (index >= input_count()) {
    fail(ErrorCode::invalid_argument, "there is no input ", index, ": the node has ",
         input_count());
  }
  ValueType type = input_type(api_, context_, index);
  if (!type.shape) throw UnknownRank();  // NOLINT(bugprone-std-exception-baseclass)
  return *std::move(type.shape);
}

void ShapeInference::set_output(std::size_t index, std::vector<Dimension> shape) {
  if (index >= outputs_.size()) outputs_.resize(index + 1);
  outputs_[index] = std::move(shape);
}

bool ShapeInference::read(const std::string& name, AttributeValue& value) const {
  const OrtOpAttr* attribute = nullptr;
  api_.take_message(api_.table.ShapeInferContext_GetAttribute(context_, name.c_str(), &attribute));
  if (attribute == nullptr) return false;
  const auto bytes = [&](OrtOpAttrType kind) {
    std::optional<std::string> found = read_bytes(api_, attribute, kind);
    if (!found) reject_kind(name, value);
    return *std::move(found);
  };
  const Overloaded reader{
      [&](std::int64_t& out) { out = as_numbers<std::int64_t>(bytes(ORT_OP_ATTR_INT)).at(0); },
      [&](float& out) { out = as_numbers<float>(bytes(ORT_OP_ATTR_FLOAT)).at(0); },
      [&](std::string& out) {
        out = bytes(ORT_OP_ATTR_STRING);
        if (out.ends_with('\0')) out.pop_back();  // only some versions add a terminator
      },
      [&](std::vector<std::int64_t>& out) {
        out = as_numbers<std::int64_t>(bytes(ORT_OP_ATTR_INTS));
      },
      [&](std::vector<float>& out) { out = as_numbers<float>(bytes(ORT_OP_ATTR_FLOATS)); },
      [&](std::vector<std::string>& out) { out = as_strings(bytes(ORT_OP_ATTR_STRINGS)); },
      [&](AnyTensor&) {
        fail(ErrorCode::unsupported, "shape inference cannot read the tensor \"", name, '"');
      }};
  std::visit(reader, value);
  return true;
}

void detail::infer_shapes(const OperatorApi& api, std::span<const Operator> overloads,
                          const OrtShapeInferContext* context) {
  ShapeInference inference(api, context);
  for (const Operator& overload : overloads) {
    const OperatorDefinition& definition = overload.definition();
    ElementType untyped = ElementType::undefined;
    bool fits = true;
    for (std::size_t i = 0; i < inference.input_count(); ++i) {
      const ElementType wanted = slot_at(definition.inputs, i).type;
      const ElementType given = input_type(api, context, i).element;
      if (wanted == ElementType::undefined) untyped = given;
      fits = fits && (wanted == ElementType::undefined || wanted == given);
    }
    if (!fits || !definition.options.infer_shapes) continue;
    try {
      definition.options.infer_shapes(inference);
    } catch (const UnknownRank&) {
      return;
    }
    for (std::size_t i = 0; i < inference.outputs().size(); ++i) {
      if (!inference.outputs()[i]) continue;
      const ElementType type = slot_at(definition.outputs, i).type;
      publish(api, context, i, type == ElementType::undefined ? untyped : type,
              *inference.outputs()[i], definition.name());
    }
    return;
  }
}

}  // namespace mortar
