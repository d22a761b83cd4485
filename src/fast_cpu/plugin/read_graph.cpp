#include "fast_cpu/plugin/read_graph.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/graph/links.hpp"
#include "fast_cpu/plugin/initializers.hpp"

namespace mortar::fast_cpu {

namespace {

class GraphReader {
 public:
  explicit GraphReader(Runtime runtime) : ort_(runtime) {}

  OfferedGraph read(const OrtGraph* graph, const OrtNode* fused) {
    model_ = std::make_shared<std::filesystem::path>(
        ort_.get<const ORTCHAR_T*>(ort_->Graph_GetModelPath, graph));
    result_.handles = ort_.nodes_of(graph);
    result_.source.nodes.reserve(result_.handles.size());
    for (const OrtNode* node : result_.handles) {
      result_.source.nodes.push_back(read_node(node, fused == nullptr));
    }
    if (fused != nullptr) {
      result_.source.inputs = values(ort_->Node_GetNumInputs, ort_->Node_GetInputs, fused);
      result_.source.outputs = values(ort_->Node_GetNumOutputs, ort_->Node_GetOutputs, fused);
    } else {
      result_.source.outputs = values(ort_->Graph_GetNumOutputs, ort_->Graph_GetOutputs, graph);
    }
    forget_unread_outputs();
    return std::move(result_);
  }

 private:
  /// An optional output that nothing reads is no reason to decline its node.
  void forget_unread_outputs() {
    const Links links(result_.source);
    for (SourceNode& node : result_.source.nodes) {
      for (Index at = 1; at < std::ssize(node.outputs); ++at) {
        if (node.has_output(at) && links.readers[node.outputs[at]].empty())
          node.outputs[at] = unknown;
      }
    }
  }

  template <typename Count, typename Fill, typename Owner>
  std::vector<Index> values(Count count, Fill fill, const Owner* owner) {
    std::vector<Index> positions;
    for (const OrtValueInfo* info : ort_.list<OrtValueInfo>(count, fill, owner)) {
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
    std::tie(value.type, value.dims) = ort_.describe(tensor);
    // An initializer that a run may override is not constant.
    if (!ort_.get<bool>(ort_->ValueInfo_IsConstantInitializer, info)) return value;
    if (std::ranges::any_of(value.dims, [](Index size) { return size < 0; }) ||
        !can_read_initializer(ort_, info, value.type, value.dims, *model_)) {
      return {.name = name};
    }
    value.constant = std::make_shared<Constant>(
        Constant{value.type, value.dims,
                 [ort = ort_, info, type = value.type, dims = value.dims, model = model_] {
                   return read_initializer(ort, info, type, dims, *model);
                 },
                 name});
    return value;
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
    if (owner != nullptr) node.owner = owner;
    if (!domain.empty() && domain != "ai.onnx") node.op = std::string(domain) + '.';
    node.op += ort_.get<const char*>(ort_->Node_GetOperatorType, handle);
    if (!has_rule(node.op)) return node;
    for (const auto* attribute :
         ort_.list<OrtOpAttr>(ort_->Node_GetNumAttributes, ort_->Node_GetAttributes, handle)) {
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

  /// Only ConstantOfShape has one, of a single element.
  Constant read_tensor(const OrtOpAttr* attribute) const {
    const auto release = [&](OrtValue* value) { ort_->ReleaseValue(value); };
    const std::unique_ptr<OrtValue, decltype(release)> tensor(
        ort_.get<OrtValue*>(ort_->OpAttr_GetTensorAttributeAsOrtValue, attribute), release);
    const auto [type, dims] = ort_.describe(tensor.get());
    if (type == Type::other) return {};
    return constant_from(type, dims, ort_.get<const void*>(ort_->GetTensorData, tensor.get()));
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
      case ORT_OP_ATTR_TENSOR: return read_tensor(attribute);
      default: return std::nullopt;
    }
  }

  Runtime ort_;
  OfferedGraph result_;
  std::shared_ptr<const std::filesystem::path> model_;
  std::unordered_map<std::string, Index> positions_;
};

}  // namespace

OfferedGraph read_graph(Runtime runtime, const OrtGraph* graph, const OrtNode* fused) {
  return GraphReader(runtime).read(graph, fused);
}

}  // namespace mortar::fast_cpu
