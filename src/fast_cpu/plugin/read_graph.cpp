#include "fast_cpu/plugin/read_graph.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

namespace mortar::fast_cpu {

namespace {

Type type_of(ONNXTensorElementDataType type) {
  switch (type) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT: return Type::float32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64: return Type::int64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32: return Type::int32;
    default: return Type::other;
  }
}

class GraphReader {
 public:
  explicit GraphReader(Runtime runtime) : ort_(runtime) {}

  OfferedGraph read(const OrtGraph* graph, const OrtNode* fused) {
    result_.handles = list<OrtNode>(ort_->Graph_GetNumNodes, ort_->Graph_GetNodes, graph);
    result_.source.nodes.reserve(result_.handles.size());
    for (const OrtNode* node : result_.handles) {
      result_.source.nodes.push_back(read_node(node, fused == nullptr));
    }
    if (fused != nullptr) {
      result_.source.inputs = values(ort_->Node_GetNumInputs, ort_->Node_GetInputs, fused);
      result_.source.outputs = values(ort_->Node_GetNumOutputs, ort_->Node_GetOutputs, fused);
    }
    return std::move(result_);
  }

 private:
  template <typename Item, typename Count, typename Fill, typename Owner>
  std::vector<const Item*> list(Count count, Fill fill, const Owner* owner) const {
    std::vector<const Item*> items(ort_.get<std::size_t>(count, owner));
    if (!items.empty()) ort_.check(fill(owner, items.data(), items.size()));
    return items;
  }

  template <typename Count, typename Fill>
  std::vector<Index> values(Count count, Fill fill, const OrtNode* node) {
    std::vector<Index> positions;
    for (const OrtValueInfo* info : list<OrtValueInfo>(count, fill, node)) {
      positions.push_back(info == nullptr ? unknown : position_of(info));
    }
    return positions;
  }

  Index position_of(const OrtValueInfo* info) {
    const auto [entry, is_new] = positions_.try_emplace(
        ort_.get<const char*>(ort_->GetValueInfoName, info), std::ssize(result_.source.values));
    if (is_new) result_.source.values.push_back(read_value(info, entry->first));
    return entry->second;
  }

  SourceValue read_value(const OrtValueInfo* info, const std::string& name) const {
    SourceValue value{.name = name};
    const OrtTypeInfo* type = nullptr;
    if (OrtStatus* untyped = ort_->GetValueInfoTypeInfo(info, &type)) ort_->ReleaseStatus(untyped);
    if (type == nullptr ||
        ort_.get<ONNXType>(ort_->GetOnnxTypeFromTypeInfo, type) != ONNX_TYPE_TENSOR) {
      return value;
    }
    using TensorInfo = const OrtTensorTypeAndShapeInfo*;
    const auto* tensor = ort_.get<TensorInfo>(ort_->CastTypeInfoToTensorInfo, type);
    value.type = type_of(ort_.get<ONNXTensorElementDataType>(ort_->GetTensorElementType, tensor));
    value.dims.resize(ort_.get<std::size_t>(ort_->GetDimensionsCount, tensor));
    ort_.check(ort_->GetDimensions(tensor, value.dims.data(), value.dims.size()));
    // An initializer that a run may override is not constant.
    const bool is_constant = ort_.get<bool>(ort_->ValueInfo_IsConstantInitializer, info);
    // This version of the API shows a scalar and an unknown rank alike.
    if (is_constant || !value.dims.empty()) value.rank = std::ssize(value.dims);
    if (!is_constant) return value;
    if (std::ranges::any_of(value.dims, [](Index size) { return size < 0; })) return {.name = name};
    value.read = [ort = ort_, info, count = element_count(value.dims), name] {
      const auto* constant = ort.get<const OrtValue*>(ort->ValueInfo_GetInitializerValue, info);
      if (constant == nullptr || elements_in(ort, constant) != count) {
        throw std::runtime_error("the initializer \"" + name +
                                 "\" differs from its declared shape");
      }
      return ort.get<const void*>(ort->GetTensorData, constant);
    };
    return value;
  }

  static Index elements_in(Runtime ort, const OrtValue* tensor) {
    auto* info = ort.get<OrtTensorTypeAndShapeInfo*>(ort->GetTensorTypeAndShape, tensor);
    std::size_t count = 0;
    OrtStatus* status = ort->GetTensorShapeElementCount(info, &count);
    ort->ReleaseTensorTypeAndShapeInfo(info);
    ort.check(status);
    return static_cast<Index>(count);
  }

  SourceNode read_node(const OrtNode* handle, bool may_be_taken) {
    SourceNode node{.name = ort_.get<const char*>(ort_->Node_GetName, handle),
                    .version = ort_.get<int>(ort_->Node_GetSinceVersion, handle),
                    .inputs = values(ort_->Node_GetNumInputs, ort_->Node_GetInputs, handle),
                    .outputs = values(ort_->Node_GetNumOutputs, ort_->Node_GetOutputs, handle)};
    const auto captured =
        values(ort_->Node_GetNumImplicitInputs, ort_->Node_GetImplicitInputs, handle);
    node.inputs.insert(node.inputs.end(), captured.begin(), captured.end());
    if (node.name.empty() && !node.outputs.empty() && node.outputs[0] != unknown) {
      node.name = result_.source.values[node.outputs[0]].name;
    }

    const std::string_view domain = ort_.get<const char*>(ort_->Node_GetDomain, handle);
    const auto* owner =
        may_be_taken ? ort_.get<const char*>(ort_->Node_GetEpName, handle) : nullptr;
    if ((!domain.empty() && domain != "ai.onnx") || (owner != nullptr && *owner != '\0'))
      return node;
    node.op = ort_.get<const char*>(ort_->Node_GetOperatorType, handle);
    for (const auto* attribute :
         list<OrtOpAttr>(ort_->Node_GetNumAttributes, ort_->Node_GetAttributes, handle)) {
      if (auto content = read_attribute(attribute)) {
        node.attributes[ort_.get<const char*>(ort_->OpAttr_GetName, attribute)] =
            std::move(*content);
      }
    }
    return node;
  }

  template <typename Container>
  Container read_all(const OrtOpAttr* attribute, OrtOpAttrType type) const {
    // The first call fails, and says how much room it needs.
    std::size_t bytes = 0;
    if (OrtStatus* status = ort_->ReadOpAttr(attribute, type, nullptr, 0, &bytes)) {
      ort_->ReleaseStatus(status);
    }
    Container content(bytes / sizeof(typename Container::value_type), 0);
    if (bytes > 0) ort_.check(ort_->ReadOpAttr(attribute, type, content.data(), bytes, &bytes));
    return content;
  }

  template <typename Number>
  Number read_one(const OrtOpAttr* attribute, OrtOpAttrType type) const {
    Number number = 0;
    ort_.get<std::size_t>(ort_->ReadOpAttr, attribute, type, &number, sizeof number);
    return number;
  }

  std::optional<Attribute> read_attribute(const OrtOpAttr* attribute) const {
    OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
    // The runtime refuses to name the kinds that no operator of the provider has.
    if (OrtStatus* status = ort_->OpAttr_GetType(attribute, &type)) ort_->ReleaseStatus(status);
    switch (type) {
      case ORT_OP_ATTR_INT: return read_one<Index>(attribute, type);
      case ORT_OP_ATTR_FLOAT: return read_one<float>(attribute, type);
      case ORT_OP_ATTR_INTS: return read_all<Dims>(attribute, type);
      case ORT_OP_ATTR_STRING: return read_all<std::string>(attribute, type);
      default: return std::nullopt;
    }
  }

  Runtime ort_;
  OfferedGraph result_;
  std::unordered_map<std::string, Index> positions_;
};

}  // namespace

OfferedGraph read_graph(Runtime runtime, const OrtGraph* graph, const OrtNode* fused) {
  return GraphReader(runtime).read(graph, fused);
}

}  // namespace mortar::fast_cpu
