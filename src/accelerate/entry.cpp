// The functions that ONNX Runtime's library exports.

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <string>

// The header declares some of them, and they are to be visible.
#pragma GCC visibility push(default)
#include <onnxruntime_c_api.h>
#pragma GCC visibility pop

#include "accelerate/journal.hpp"
#include "accelerate/libraries.hpp"
#include "accelerate/table.hpp"
#include "support/version.hpp"

namespace mortar::accelerate {
namespace {

/// The one runtime that gets fast-cpu.
std::atomic<const OrtApiBase*> served = nullptr;

void run_on_stock(const OrtApiBase& base, const std::string& reason) {
  const std::string runtime = std::string("ONNX Runtime ") + base.GetVersionString();
  warn_once("the program runs on stock " + runtime + ": " + reason);
  record(runtime, "left as it is: " + reason);
}

int api_of(const OrtApiBase& base) { return detail::api_offered_by(base.GetVersionString(), 0); }

const OrtApi* get_api(std::uint32_t version) noexcept {
  const OrtApiBase& base = *served;
  const OrtApi* real = base.GetApi(version);
  if (real == nullptr) return nullptr;
  if (version <= newest_api) return &forwarding_table(*real, std::min(api_of(base), newest_api));
  distrust_options();
  run_on_stock(base, "it asks for API version " + std::to_string(version) +
                         ", and this Mortar knows them up to " + std::to_string(newest_api));
  return real;
}

constexpr OrtApiBase forwarding{get_api,
                                []() noexcept { return served.load()->GetVersionString(); }};

/// As a runtime that is too old for any program, which is a failure that programs expect.
constexpr OrtApiBase missing{[](std::uint32_t) noexcept -> const OrtApi* { return nullptr; },
                             []() noexcept { return "0.0.0"; }};

const OrtApiBase* base_of(void* runtime) {
  return reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(runtime, "OrtGetApiBase"))();
}

const OrtApiBase* base_for(const void* caller) try {
  const OrtApiBase* base = base_of(runtime_for(caller));
  const OrtApiBase* first = nullptr;
  if (api_of(*base) < oldest_api) {
    run_on_stock(*base, "fast-cpu needs 1.23 or later");
  } else if (served.compare_exchange_strong(first, base) || first == base) {
    return &forwarding;
  } else {
    run_on_stock(*base, "it is the second runtime in its process");
  }
  return base;
} catch (const std::runtime_error& error) {
  warn_once(error.what());
  return &missing;
}

/// Only a program that has options calls these, so there is a runtime.
OrtStatus* forward(const char* name, const void* caller, decltype(add_cpu)* through,
                   OrtSessionOptions* options, int argument) {
  void* runtime = runtime_for(caller);
  if (auto* add = reinterpret_cast<AddProvider*>(dlsym(runtime, name)))
    return through(add, options, argument);
  const std::string message = std::string("this build of ONNX Runtime has no ") + name;
  return base_of(runtime)->GetApi(1)->CreateStatus(ORT_FAIL, message.c_str());
}

}  // namespace
}  // namespace mortar::accelerate

using namespace mortar::accelerate;

#pragma GCC visibility push(default)
extern "C" {

const OrtApiBase* OrtGetApiBase() noexcept {
  if (std::getenv("ORT_DISABLE_TELEMETRY") == nullptr) setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  // Some programs come here before each call.
  thread_local const void* last_caller = nullptr;
  thread_local const OrtApiBase* last_base = nullptr;
  if (const void* caller = __builtin_return_address(0); caller != last_caller) {
    last_base = base_for(caller);
    last_caller = caller;
  }
  return last_base;
}

#define MORTAR_FORWARD(provider, through)                                                      \
  OrtStatusPtr OrtSessionOptionsAppendExecutionProvider_##provider(OrtSessionOptions* options, \
                                                                   int argument) noexcept {    \
    return forward(__func__, __builtin_return_address(0), through, options, argument);         \
  }

MORTAR_FORWARD(CPU, add_cpu)
MORTAR_FORWARD(CUDA, add_accelerator)
MORTAR_FORWARD(Dnnl, add_accelerator)
MORTAR_FORWARD(MIGraphX, add_accelerator)
MORTAR_FORWARD(ROCM, add_accelerator)
MORTAR_FORWARD(Tensorrt, add_accelerator)

}  // extern "C"
#pragma GCC visibility pop
