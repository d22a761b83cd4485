#include "operators/shape_inference.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "operators/attributes.hpp"
#include "support/text.hpp"
#include "value/native_type.hpp"

namespace mortar {
using namespace detail;
namespace {

/// Not a std::exception, so that an operator's own handlers let it through.
struct NotKnown {};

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
  api.check(table.SetTensorElementType(info.get(), to_native(type)));
  api.check(table.SetDimensions(info.get(), sizes.data(), sizes.size()));
  api.check(table.SetSymbolicDimensions(info.get(), names.data(), names.size()));
  api.check(table.ShapeInferContext_SetOutputTypeShape(context, index, info.get()));
}

class InferenceAttributes final : public NodeAttributes {
 public:
  InferenceAttributes(const OperatorApi& api, const OrtShapeInferContext* context)
      : api_(api), context_(context) {}

 private:
  bool read(const std::string& name, AttributeValue& value) const override {
    const OrtOpAttr* attribute = nullptr;
    api_.take_message(
        api_.table.ShapeInferContext_GetAttribute(context_, name.c_str(), &attribute));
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
          throw NotKnown();  // NOLINT(bugprone-std-exception-baseclass)
        }};
    std::visit(reader, value);
    return true;
  }

  const OperatorApi& api_;
  const OrtShapeInferContext* context_;
};

/// The runtime does not say how many outputs the node has, and crashes if one past them is set.
bool is_always_listed(const std::vector<Slot>& outputs, std::size_t index) {
  const auto from_here = std::span(outputs).subspan(std::min(index, outputs.size()));
  return std::ranges::any_of(from_here,
                             [](const Slot& slot) { return slot.arity != Arity::optional; });
}

/// Absent unless the overload takes these inputs. Otherwise the type of its untyped one, if any.
std::optional<ElementType> match(const OperatorDefinition& overload,
                                 const std::vector<ValueInfo>& inputs) {
  ElementType untyped = ElementType::undefined;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ElementType wanted = slot_at(overload.inputs, i).type;
    if (wanted == ElementType::undefined) {
      untyped = inputs[i].type.element;
    } else if (wanted != inputs[i].type.element) {
      return std::nullopt;
    }
  }
  return untyped;
}

}  // namespace

const std::vector<Dimension>& ShapeInference::input(std::size_t index) const {
  if (index >= inputs_.size()) {
    fail(ErrorCode::invalid_argument, "there is no input ", index, ": the node has ",
         inputs_.size());
  }
  if (!inputs_[index].type.shape) throw NotKnown();  // NOLINT(bugprone-std-exception-baseclass)
  return *inputs_[index].type.shape;
}

void detail::infer_shapes(const OperatorApi& api, std::span<const Operator> overloads,
                          const OrtShapeInferContext* context) {
  std::vector<ValueInfo> inputs(
      api.get<std::size_t>(api.table.ShapeInferContext_GetInputCount, context));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    inputs[i].type = api.declared_type(api.get<OrtTensorTypeAndShapeInfo*>(
        api.table.ShapeInferContext_GetInputTypeShape, context, i));
  }
  for (const Operator& overload : overloads) {
    const OperatorDefinition& definition = definition_of(overload);
    const std::optional<ElementType> untyped = match(definition, inputs);
    if (!untyped || !definition.options.infer_shapes) continue;
    const InferenceAttributes attributes(api, context);
    for (const auto& [index, shape] : OperatorAccess::infer(definition, attributes, inputs)) {
      if (!is_always_listed(definition.outputs, index)) continue;
      const ElementType type = definition.outputs[index].type;
      publish(api, context, index, type == ElementType::undefined ? *untyped : type, shape,
              definition.name());
    }
    return;
  }
}

void detail::check_shapes(const OperatorDefinition& definition, const KernelInfo& node) {
  if (!definition.options.infer_shapes) return;
  try {
    OperatorAccess::infer(definition, node, node.inputs());
  } catch (const NotKnown&) {
    return;
  } catch (const Error& error) {
    // Inference can read lists of strings on runtimes where a kernel cannot.
    if (error.code() != ErrorCode::unsupported) throw;
  }
}

}  // namespace mortar
