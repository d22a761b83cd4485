#pragma once

// onnxruntime-web and the browser, as C++ functions. Each throws Error.

#include <map>
#include <span>
#include <string>
#include <vector>

#include <mortar/provider.hpp>
#include <mortar/signature.hpp>

namespace mortar::web::host {

struct RuntimeFiles {
  std::string url;
  std::string version;
};

/// Imports the runtime's script. An empty location is the one in use, or else the default.
RuntimeFiles load_runtime(const std::string& location);
void start_runtime(int threads, int log_level);
int usable_cores();

struct SessionSettings {
  std::vector<Provider> providers;
  std::string optimization = "all";
  std::map<std::string, std::int64_t> dimensions;
  bool cpu_arena = true;
  bool memory_pattern = true;
  std::string log_id;
  int log_level = 2;
  KeyValues config;
  std::map<std::string, std::span<const std::byte>> external_files;
};

struct LoadedModel {
  int id = 0;
  /// Empty with WebGL, which does not tell.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  /// Those that a run can leave on the GPU.
  std::vector<std::string> gpu_outputs;
  /// The operator of each node, by provider. Empty if one provider runs all, as WASM or WebGL.
  std::map<std::string, std::vector<std::string>> placement;
};

/// Throws unless the last of `providers` works here and goes with those before it.
void check_provider(const std::vector<Provider>& providers, std::span<const std::byte> trial_model);
LoadedModel load_model(std::span<const std::byte> model, const SessionSettings& settings);
void release_model(int id) noexcept;

struct WantedOutput {
  std::string name;
  Device device;
};

std::vector<AnyTensor> run(int model, const NamedValues& inputs,
                           const std::vector<WantedOutput>& outputs);

AnyTensor allocate_on_gpu(ElementType type, const Shape& shape);
/// To, from or within the GPU.
void copy(const TensorBase& source, const TensorBase& destination);

}  // namespace mortar::web::host
