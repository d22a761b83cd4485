// The table's entries for a session's options, and the browser's providers.

#include <array>

#include <mortar/graph.hpp>
#include <mortar/web.hpp>

#include "support/names.hpp"
#include "support/text.hpp"
#include "table.hpp"

namespace mortar::web {
namespace {

using detail::fail;

const char* optimization_name(GraphOptimizationLevel level) {
  switch (level) {
    case ORT_DISABLE_ALL: return "disabled";
    case ORT_ENABLE_BASIC: return "basic";
    case ORT_ENABLE_EXTENDED: return "extended";
    case ORT_ENABLE_LAYOUT: return "layout";
    default: return "all";
  }
}

std::vector<std::byte> trial_model() {
  Graph graph;
  const GraphValue input = graph.input("x", ElementType::float32, {1});
  graph.output("y", graph.node("Relu", {input}), ElementType::float32, {1});
  return graph.serialize();
}

/// onnxruntime-web drops a provider that it lacks without an error, so each is tried here first.
void append_provider(OrtSessionOptions* session, const char* name, const char* const* keys,
                     const char* const* values, std::size_t count) {
  Provider provider{detail::lower_case(name)};
  provider.name = provider.name.substr(0, provider.name.find("executionprovider"));
  for (std::size_t i = 0; i < count; ++i) provider.options[keys[i]] = values[i];
  std::vector<Provider> providers = session->providers;
  providers.push_back(std::move(provider));
  host::check_provider(providers, trial_model());
  session->providers = std::move(providers);
}

[[noreturn]] void lacks(const char* option) {
  fail(ErrorCode::unsupported, "it lacks the option ", option, "; that needs native ONNX Runtime");
}

/// The parts of `Feature::tuning` that onnxruntime-web does not offer.
void add_refusals(OrtApi& api) {
  api.SetOptimizedModelFilePath = Checked([](auto...) { lacks("save_optimized"); });
  api.AddFreeDimensionOverride = Checked([](auto...) { lacks("denoted_dimensions"); });
  api.SetSessionExecutionMode = Checked([](auto...) { lacks("branch_threads"); });
  api.SetDeterministicCompute = Checked([](auto...) { lacks("deterministic"); });
  api.AddInitializer = Checked([](auto...) { lacks("shared_initializers"); });
  api.AddExternalInitializers = Checked([](auto...) { lacks("external_initializers"); });
  api.CreatePrepackedWeightsContainer = Checked([](auto...) { lacks("shared_weights"); });
  api.SessionOptionsSetCustomCreateThreadFn = Checked([](auto...) { lacks("on_thread_start"); });
}

}  // namespace

void add_option_entries(OrtApi& api) {
  using Options = OrtSessionOptions*;
  add_refusals(api);
  api.CreateSessionOptions = Checked([](Options* out) { *out = new OrtSessionOptions; });
  api.ReleaseSessionOptions = [](Options options) { delete options; };
  api.SessionOptionsAppendExecutionProvider =
      Checked([](auto... arguments) { append_provider(arguments...); });

  api.DisablePerSessionThreads = Checked([](Options /*options*/) {});
  api.SetIntraOpNumThreads = Checked([](Options /*options*/, int count) {
    if (count == pool_threads()) return;
    fail(ErrorCode::unsupported, "a session cannot have ", count, " threads of its own; all share ",
         "the ", pool_threads(), " of RuntimeOptions::thread_pool");
  });
  api.SetSessionGraphOptimizationLevel = Checked([](Options options, GraphOptimizationLevel level) {
    options->optimization = optimization_name(level);
  });
  api.AddFreeDimensionOverrideByName =
      Checked([](Options options, const char* name, std::int64_t size) {
        options->dimensions[name] = size;
      });
  api.DisableCpuMemArena = Checked([](Options options) { options->cpu_arena = false; });
  api.DisableMemPattern = Checked([](Options options) { options->memory_pattern = false; });
  api.SetSessionLogId = Checked([](Options options, const char* id) { options->log_id = id; });
  api.SetSessionLogSeverityLevel =
      Checked([](Options options, int level) { options->log_level = level; });
  // A handler gets Mortar's own messages. onnxruntime-web writes to the console.
  api.SetUserLoggingFunction = Checked([](auto... /*arguments*/) {});
  api.AddSessionConfigEntry = Checked([](Options options, std::string_view key, const char* value) {
    if (key == "session.set_denormal_as_zero") lacks("flush_denormals");
    options->config[std::string(key)] = value;
  });
  api.AddExternalInitializersFromFilesInMemory =
      Checked([](Options options, const char* const* names, char* const* contents,
                 const std::size_t* sizes, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
          options->external_files[names[i]] = std::as_bytes(std::span(contents[i], sizes[i]));
        }
      });
}

WebGl::operator Provider() const { return {"webgl"}; }

WebNn::operator Provider() const {
  constexpr std::array names{"cpu", "gpu", "npu"};
  Provider provider{"webnn", extra};
  if (hardware)
    provider.options.emplace("deviceType", names.at(static_cast<std::size_t>(*hardware)));
  return provider;
}

}  // namespace mortar::web
