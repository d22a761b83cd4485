#pragma once

// ONNX Runtime through its own headers, from the library that ORT_DYLIB_PATH names.

#define ORT_API_MANUAL_INIT
#include <dlfcn.h>
#include <onnxruntime_cxx_api.h>

#include <cstdlib>

namespace bench {

inline Ort::Env& official_env() {
  static Ort::Env& env = []() -> Ort::Env& {
    void* library = dlopen(std::getenv("ORT_DYLIB_PATH"), RTLD_NOW);
    const auto entry = reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"));
    Ort::InitApi(entry()->GetApi(ORT_API_VERSION));
    return *new Ort::Env(ORT_LOGGING_LEVEL_FATAL);
  }();
  return env;
}

inline Ort::SessionOptions official_options(int threads) {
  official_env();
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(threads);
  return options;
}

}  // namespace bench
