#include "fast_cpu/plugin/settings.hpp"

#include <cstdlib>

#include "fast_cpu/kernels/dispatch.hpp"
#include "fast_cpu/kernels/dots.hpp"
#include "fast_cpu/machine.hpp"
#include "fast_cpu/run_keys.hpp"

namespace mortar::fast_cpu {

namespace {

/// Empty if it is not set.
std::string entry(Runtime ort, const OrtSessionOptions* options, const char* key) {
  if (ort.get<int>(ort->HasSessionConfigEntry, options, key) == 0) return {};
  auto size = ort.get<std::size_t>(ort->GetSessionConfigEntry, options, key, nullptr);
  std::string value(size, '\0');
  ort.check(ort->GetSessionConfigEntry(options, key, value.data(), &size));
  value.pop_back();
  return value;
}

std::string or_variable(const std::string& option, const char* variable) {
  const char* value = std::getenv(variable);
  return option.empty() && value != nullptr ? value : option;
}

const Kernels* choose_kernels(const std::string& forced) {
  if (!forced.empty()) return &kernels_named(forced);
  const Kernels* best = supported_kernels().front();
  return best->lanes > 1 ? best : nullptr;
}

Taking choose_taking(const std::string& name) {
  if (name.empty() || name == "faster") return Taking::faster;
  if (name == "all") return Taking::all;
  throw std::invalid_argument("the option parts is \"" + name + "\"; expected faster or all");
}

Precision choose_precision(const std::string& name) {
  for (const Precision precision : {Precision::exact, Precision::bf16, Precision::int8}) {
    if (name.empty() || name == name_of(precision)) return precision;
  }
  throw std::invalid_argument("the precision is \"" + name + "\"; expected exact, bf16 or int8");
}

}  // namespace

const char* name_of(Precision precision) {
  if (precision == Precision::exact) return "exact";
  return precision == Precision::bf16 ? "bf16" : "int8";
}

const char* why_precision_is_idle(const Settings& settings) {
  if (settings.kernels == nullptr) return "this processor has neither AVX2 nor NEON";
  const DotKernels& dots = *settings.kernels->dots;
  const bool is_slow = dots.cost > costs::product && settings.taking == Taking::faster;
  if (settings.precision == Precision::bf16 && (dots.sum_bfloats == nullptr || is_slow)) {
    return "bfloat16 is faster than float32 only with Intel's AMX or AMD's AVX-512";
  }
  return is_slow ? "this processor has no instructions for products of bytes" : nullptr;
}

Settings read_settings(Runtime runtime, const OrtSessionOptions* options) {
  const auto option = [&](const char* key) { return entry(runtime, options, key); };
  return {choose_kernels(or_variable(option("ep.mortarfastcpu.isa"), "MORTAR_FAST_CPU_ISA")),
          choose_taking(option("ep.mortarfastcpu.parts")),
          option("session.set_denormal_as_zero") == "1" || option(flush_denormals_key) == "1",
          choose_precision(
              or_variable(option("ep.mortarfastcpu.precision"), "MORTAR_FAST_CPU_PRECISION"))};
}

}  // namespace mortar::fast_cpu
