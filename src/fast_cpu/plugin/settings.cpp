#include "fast_cpu/plugin/settings.hpp"

#include <cstdlib>

#include "fast_cpu/kernels/dispatch.hpp"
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

const Kernels* choose_kernels(std::string forced) {
  if (const char* variable = std::getenv("MORTAR_FAST_CPU_ISA"); forced.empty() && variable)
    forced = variable;
  if (!forced.empty()) return &kernels_named(forced);
  const Kernels* best = supported_kernels().front();
  return best->lanes > 1 ? best : nullptr;
}

Taking choose_taking(const std::string& name) {
  if (name.empty() || name == "faster") return Taking::faster;
  if (name == "all") return Taking::all;
  throw std::invalid_argument("the option parts is \"" + name + "\"; expected faster or all");
}

}  // namespace

Settings read_settings(Runtime runtime, const OrtSessionOptions* options) {
  const auto option = [&](const char* key) { return entry(runtime, options, key); };
  return {choose_kernels(option("ep.mortarfastcpu.isa")),
          choose_taking(option("ep.mortarfastcpu.parts")),
          option("session.set_denormal_as_zero") == "1" || option(flush_denormals_key) == "1"};
}

}  // namespace mortar::fast_cpu
