#include "runtime/features.hpp"

#include <algorithm>
#include <array>

#include "runtime/environment.hpp"
#include "support/text.hpp"

namespace mortar {
namespace {

struct FeatureFacts {
  Feature feature;
  std::string_view name;
  std::string_view what;
  int api = detail::oldest_api;
};

constexpr auto all_facts = std::to_array<FeatureFacts>({
    {Feature::strings, "strings", "string tensors"},
    {Feature::sequences, "sequences", "sequences, maps and optional values"},
    {Feature::zero_copy, "zero_copy", "the use of tensors in place"},
    {Feature::binding, "binding", "I/O binding and allocators"},
    {Feature::run_options, "run_options", "time limits and other run options"},
    {Feature::custom_operators, "custom_operators", "custom operators"},
    {Feature::profiling, "profiling", "profiling"},
    {Feature::providers, "providers", "execution providers"},
    {Feature::thread_count, "thread_count", "a choice of thread count"},
    {Feature::optimization_level, "optimization_level", "optimisation levels"},
    {Feature::tuning, "tuning", "ONNX Runtime's tuning options"},
    {Feature::external_files_in_memory, "external_files_in_memory",
     "external data for a model given as bytes", 18},
    {Feature::lora_adapters, "lora_adapters", "LoRA adapters", 20},
    {Feature::dynamic_options, "dynamic_options", "dynamic provider options", 20},
    {Feature::cancel_load, "cancel_load", "cancelling a load", 22},
    {Feature::provider_devices, "provider_devices", "provider plug-ins and device lists", 22},
    {Feature::compile_model, "compile_model", "compiling a model", 22},
    {Feature::fast_cpu, "fast_cpu", "the fast-cpu provider", 23},
    {Feature::allocator_statistics, "allocator_statistics", "allocator statistics", 23},
    {Feature::node_placement, "node_placement", "node placement", 24},
});

const FeatureFacts& facts_of(Feature feature) {
  static constexpr FeatureFacts unknown{{}, "unknown", "an unknown feature"};
  const auto found = std::ranges::find(all_facts, feature, &FeatureFacts::feature);
  return found != all_facts.end() ? *found : unknown;
}

/// From `key` to the next comma. Empty if there is no such key.
std::string_view field(std::string_view text, std::string_view key) {
  const std::size_t start = text.find(key);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + key.size());
  return text.substr(0, text.find(','));
}

}  // namespace

std::string_view to_string(Feature feature) noexcept { return facts_of(feature).name; }

detail::Features::Features(const OrtApi& api, int api_version) {
  const char* text = api.GetBuildInfoString != nullptr ? api.GetBuildInfoString() : nullptr;
  const std::string_view build_info = text != nullptr ? text : "";
  backend_ = field(build_info, "ORT Build Info: backend=");
  const std::string listed = concat(' ', field(build_info, "features="), ' ');
  for (const FeatureFacts& facts : all_facts) {
    const bool offered =
        backend_.empty() || listed.find(concat(' ', facts.name, ' ')) != std::string::npos;
    if (offered && api_version >= facts.api) {
      bits_ |= std::uint64_t{1} << static_cast<unsigned>(facts.feature);
    }
  }
}

std::string detail::Features::describe_lack(Feature feature) const {
  const FeatureFacts& facts = facts_of(feature);
  // A backend has version numbers of its own, and a newer one would not help.
  if (!backend_.empty()) return concat("lacks ", facts.what, "; that needs native ONNX Runtime");
  const std::string version = facts.api > oldest_api ? concat(" 1.", facts.api, " or later") : "";
  return concat("lacks ", facts.what, "; that needs ONNX Runtime", version);
}

}  // namespace mortar
