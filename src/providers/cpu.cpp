// The stock CPU provider, Mortar's own, and the runtime's automatic choice.

#include <algorithm>
#include <array>

#include "providers/kind.hpp"
#include "providers/option_list.hpp"
#include "support/precisions.hpp"

namespace mortar {
using namespace detail;
namespace {

// In the order of AutoDevice::Policy, which is the runtime's own after its "default".
constexpr std::array<std::string_view, 6> policy_names{
    "prefer_cpu", "prefer_npu", "prefer_gpu", "max_performance", "max_efficiency", "min_power"};

void adjust_for_cpu(SessionOptions& session, KeyValues& options) {
  session.cpu_arena = take_flag(options, "arena").value_or(session.cpu_arena);
  session.config.merge(options);
}

/// Here, since a failure of the plug-in's could be fallen back from, and this is the caller's slip.
void check_precision(SessionOptions& /*session*/, KeyValues& options) {
  const auto given = options.find("precision");
  if (given != options.end() && std::ranges::count(precision_names, given->second) == 0) {
    fail(ErrorCode::invalid_argument, "the precision is \"", given->second, "\"; expected one of ",
         join(precision_names, ", "));
  }
}

std::string_view conflict_with_fast_cpu(const SessionOptions& options) {
  if (!options.shared_initializers.empty())
    return "it would make its own copy of the shared initializers";
  if (options.config.contains("ep.context_enable")) return "it makes no compiled model to save";
  return {};
}

void load_fast_cpu(Environment& env) {
  env.require(Feature::fast_cpu);
  for (const OrtEpDevice* device : env.plugins.devices()) {
    if (env.api.EpDevice_EpName(device) == fast_cpu_kind().runtime_name) return;
  }
  const std::string file = library_file_name("mortar_fast_cpu");
  std::vector<std::filesystem::path> tried;
  for (const SearchFolder& folder : bundled_folders()) {
    std::error_code ignored;
    if (std::filesystem::exists(folder.path / file, ignored)) {
      env.plugins.add(folder.path / file);
      return;
    }
    tried.push_back(folder.path);
  }
  fail(ErrorCode::not_found, file, " is not in ", join(tried, " or "));
}

void append_policy(Environment& env, OrtSessionOptions* session, const KeyValues& given) {
  env.require(Feature::provider_devices);
  KeyValues options = given;
  const std::string name = take(options, "policy").value_or("max_performance");
  const auto found = std::ranges::find(policy_names, name);
  if (found == policy_names.end() || !options.empty()) {
    fail(ErrorCode::invalid_argument, "its one option is policy=", join(policy_names, "|"));
  }
  const auto policy =
      static_cast<OrtExecutionProviderDevicePolicy>(found - policy_names.begin() + 1);
  env.check(env.api.SessionOptionsSetEpSelectionPolicy(session, policy));
}

}  // namespace

Cpu::operator Provider() const { return OptionList("cpu", extra).set("arena", arena); }

ProviderKind detail::cpu_kind() {
  return {.name = "cpu",
          .runtime_name = "CPUExecutionProvider",
          .concurrent = true,
          .is_cpu = true,
          .adjust = adjust_for_cpu};
}

FastCpu::operator Provider() const {
  OptionList options("fast-cpu", extra);
  if (precision) options.set("precision", precision_names.at(static_cast<std::size_t>(*precision)));
  return options.set("isa", isa);
}

ProviderKind detail::fast_cpu_kind() {
  return {.name = "fast-cpu",
          .runtime_name = "MortarFastCpu",
          .concurrent = true,
          .is_cpu = true,
          .saves_stock_graph = true,
          .conflict = conflict_with_fast_cpu,
          .load_bundled = load_fast_cpu,
          .adjust = check_precision};
}

AutoDevice::operator Provider() const {
  return OptionList("auto", {}).set("policy", policy_names.at(static_cast<std::size_t>(policy)));
}

ProviderKind detail::auto_kind() {
  return {.name = "auto", .runtime_name = "auto", .append = append_policy};
}

}  // namespace mortar
