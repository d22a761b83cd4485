#include "fast_cpu/plugin/provider.hpp"

#include <algorithm>

#include "fast_cpu/graph/partition.hpp"
#include "fast_cpu/graph/sensitivity.hpp"
#include "fast_cpu/plugin/compute.hpp"
#include "fast_cpu/plugin/read_graph.hpp"
#include "fast_cpu/run_keys.hpp"
#include "support/float_mode.hpp"

namespace mortar::fast_cpu {

namespace {

/// Earlier runtimes give parts of different graphs one name, and then refuse the model.
constexpr int first_release_for_bodies = 25;

/// ONNX Runtime 1.23 names no body's parent. A body that reads nothing from outside then passes
/// for a whole model, and can be run as one.
bool is_body(Runtime ort, const OrtGraph* graph) {
  if (ort.get<const OrtNode*>(ort->Graph_GetParentNode, graph) != nullptr) return true;
  const auto is_outer = [&](const OrtValueInfo* value) {
    return value != nullptr && ort.get<bool>(ort->ValueInfo_IsFromOuterScope, value);
  };
  return std::ranges::any_of(ort.nodes_of(graph), [&](const OrtNode* node) {
    return std::ranges::any_of(
        ort.list<OrtValueInfo>(ort->Node_GetNumInputs, ort->Node_GetInputs, node), is_outer);
  });
}

/// Bodies may use one name for different constants. And where both branches transpose the same
/// weights, the runtime gives each its own copy.
void name_constants_by_contents(SourceGraph& source) {
  for (SourceValue& value : source.values) {
    if (value.constant == nullptr) continue;
    Constant renamed = *value.constant;
    const Bytes elements = renamed.bytes() > 0 ? renamed.read() : nullptr;
    const std::string_view bytes(reinterpret_cast<const char*>(elements.get()), renamed.bytes());
    renamed.name = std::string(name_of(renamed.type)) + to_string(renamed.dims) +
                   std::to_string(std::hash<std::string_view>()(bytes));
    value.constant = std::make_shared<Constant>(std::move(renamed));
  }
}

}  // namespace

Provider::Provider(Runtime runtime, int release, const OrtSessionOptions* options,
                   const OrtLogger* logger)
    : OrtEp{},
      ort_(runtime),
      log_(runtime, logger),
      settings_(read_settings(runtime, options)),
      takes_bodies_(release >= first_release_for_bodies),
      account_(runtime, log_, settings_),
      workspaces_(std::make_shared<WorkspacePool>()) {
  ort_version_supported = api_version;
  GetName = [](const OrtEp*) noexcept { return provider_name; };
  GetCapability = [](OrtEp* ep, const OrtGraph* graph, OrtEpGraphSupportInfo* support) noexcept {
    auto& self = *static_cast<Provider*>(ep);
    return self.ort_.guard([&] { self.claim(graph, support); });
  };
  Compile = [](OrtEp* ep, const OrtGraph** graphs, const OrtNode** fused, std::size_t count,
               OrtNodeComputeInfo** compiled, OrtNode** /*context_nodes*/) noexcept {
    auto& self = *static_cast<Provider*>(ep);
    return self.ort_.guard([&] { self.compile(graphs, fused, count, compiled); });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** compiled, std::size_t count) noexcept {
    for (std::size_t at = 0; at < count; ++at) delete static_cast<CompiledPart*>(compiled[at]);
  };
  // The provider changes layouts itself, so the runtime should leave them as they are.
  GetPreferredDataLayout = [](OrtEp*, OrtEpDataLayout* layout) noexcept -> OrtStatus* {
    *layout = OrtEpDataLayout_NCHW;
    return nullptr;
  };
}

void Provider::claim(const OrtGraph* graph, OrtEpGraphSupportInfo* support) {
  if (!takes_bodies_ && is_body(ort_, graph)) return;
  if (settings_.kernels == nullptr) {
    const std::size_t count = ort_.nodes_of(graph).size();
    account_.offered(graph, {.reasons = std::vector<std::string>(
                                 count, "this processor has neither AVX2 nor NEON"),
                             .work = std::vector<Work>(count)});
    return;
  }

  auto [source, handles] = read_graph(ort_, graph);
  if (settings_.precision != Precision::exact) sensitive_.merge(find_sensitive(source));
  allow_precision(source);
  const Partition partition = choose_parts(source, settings_.taking);
  const std::vector<Part>& parts = partition.parts;
  const OrtNodeFusionOptions options{.ort_version_supported = api_version,
                                     .drop_constant_initializers = true};
  std::size_t taken = 0;
  for (const Part& part : parts) {
    std::vector<const OrtNode*> nodes;
    for (const Index node : part) nodes.push_back(handles[node]);
    ort_.check(ort_->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(support, nodes.data(),
                                                                   nodes.size(), &options));
    taken += nodes.size();
  }
  log_.write(ORT_LOGGING_LEVEL_INFO,
             "takes " + std::to_string(taken) + " of " + std::to_string(handles.size()) +
                 " nodes in " + std::to_string(parts.size()) + " parts, with " +
                 std::string(settings_.kernels->name) + " kernels" +
                 (settings_.flushes_denormals ? ", flushing denormals" : ""));
  account_.offered(graph, partition);
}

void Provider::allow_precision(SourceGraph& source) const {
  const bool is_idle = why_precision_is_idle(settings_) != nullptr;
  for (SourceNode& node : source.nodes) {
    const bool is_exact =
        is_idle || !node.has_output(0) || sensitive_.contains(source.values[node.outputs[0]].name);
    node.allowance = {is_exact ? Precision::exact : settings_.precision, settings_.kernels->dots,
                      settings_.taking == Taking::faster};
  }
}

void Provider::compile(const OrtGraph** graphs, const OrtNode** fused, std::size_t count,
                       OrtNodeComputeInfo** compiled) {
  std::vector<std::unique_ptr<CompiledPart>> parts;
  WeightStore own_store(*settings_.kernels);
  const detail::FlushDenormals flush(settings_.flushes_denormals);
  for (std::size_t at = 0; at < count; ++at) {
    SourceGraph source = read_graph(ort_, graphs[at], fused[at]).source;
    allow_precision(source);
    WeightStore* store = &own_store;
    if (is_body(ort_, graphs[at])) {
      name_constants_by_contents(source);
      if (!store_of_bodies_) store_of_bodies_ = std::make_shared<WeightStore>(*settings_.kernels);
      store = store_of_bodies_.get();
    }
    parts.push_back(std::make_unique<CompiledPart>(ort_, log_, Relay(source, *store), workspaces_,
                                                   settings_.flushes_denormals));
  }
  account_.compiled(graphs, count);
  for (std::size_t at = 0; at < count; ++at) compiled[at] = parts[at].release();
  watch_runs();
}

// Only once there are parts, so that a model with none pays nothing for each run.
void Provider::watch_runs() {
  OnRunStart = [](OrtEp* ep, const OrtRunOptions* options) noexcept -> OrtStatus* {
    auto& self = *static_cast<Provider*>(ep);
    const char* name = self.ort_->GetRunConfigEntry(options, run_name_key);
    return self.ort_.guard([&] { current_stop_flag = name ? self.runs_.begin(name) : nullptr; });
  };
  SetDynamicOptions = [](OrtEp* ep, const char* const* keys, const char* const* values,
                         std::size_t count) noexcept -> OrtStatus* {
    auto& self = *static_cast<Provider*>(ep);
    for (std::size_t at = 0; at < count; ++at) {
      if (std::string_view(keys[at]) == stop_run_key) self.runs_.stop(values[at]);
    }
    return nullptr;
  };
  OnRunEnd = [](OrtEp* ep, const OrtRunOptions* options, bool) noexcept -> OrtStatus* {
    auto& self = *static_cast<Provider*>(ep);
    current_stop_flag = nullptr;
    if (self.ort_->GetRunConfigEntry(options, run_name_key) != nullptr) self.runs_.end();
    if (self.ort_->GetRunConfigEntry(options, shrink_key) != nullptr)
      self.workspaces_->release_idle();
    return nullptr;
  };
}

}  // namespace mortar::fast_cpu
