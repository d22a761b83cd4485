#include "session/run_control.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;

LoraAdapter::LoraAdapter(const std::filesystem::path& path, const Runtime& runtime) {
  Access::environment(runtime).require(Feature::lora_adapters);
  const std::string bytes = read_file(path, "LoRA adapter");
  try {
    *this = from_bytes(std::as_bytes(std::span(bytes)), runtime);
  } catch (const Error& error) {
    fail(error.code(), path, ": ", error.what());
  }
}

LoraAdapter LoraAdapter::from_bytes(std::span<const std::byte> bytes, const Runtime& runtime) {
  const Environment& env = Access::environment(runtime);
  env.require(Feature::lora_adapters);
  OrtLoraAdapter* handle = nullptr;
  if (OrtStatus* status =
          env.api.CreateLoraAdapterFromArray(bytes.data(), bytes.size(), nullptr, &handle)) {
    fail(ErrorCode::invalid_data, "not a LoRA adapter in .onnx_adapter format: ",
         env.to_error(status, ErrorCode::invalid_data).what());
  }
  return LoraAdapter(std::make_shared<const State>(
      State{&env, Owned<OrtLoraAdapter>(handle, {env.api.ReleaseLoraAdapter})}));
}

}  // namespace mortar
