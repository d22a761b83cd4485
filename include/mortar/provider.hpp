#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <mortar/export.hpp>

namespace mortar {

using KeyValues = std::map<std::string, std::string>;

/// An execution provider and its options. The structs in providers.hpp convert to this.
struct MORTAR_API Provider {
  /// One of `provider_names()`, ONNX Runtime's own name ("CUDAExecutionProvider"), or the name of
  /// any other provider that the runtime or a plug-in has. Case does not matter.
  std::string name{};
  /// Passed to the provider as they are.
  KeyValues options{};
  /// A plug-in library that holds the provider.
  std::filesystem::path library{};
  /// Its failure is an error even when the session may fall back.
  bool required = false;

  /// Reads "NAME[:key=value,...]". The keys `library` and `required` set those fields. A comma
  /// that no "key=" follows is part of the value.
  static Provider parse(std::string_view text);

  /// The name that reports use: "cuda" for "CUDAExecutionProvider". An unknown one is unchanged.
  std::string reported_name() const;
  /// Whether it counts as the CPU, as the stock provider and fast-cpu do. Strict mode refuses
  /// these, and `SessionOptions::on_cpu` keeps them. Any other counts as an accelerator.
  bool is_cpu() const;
};

inline Provider required(Provider provider) {
  provider.required = true;
  return provider;
}

/// The providers that Mortar knows by name: "cpu", "fast-cpu", "cuda" and so on.
MORTAR_API std::vector<std::string> provider_names();

/// CoreML on Apple's systems, DirectML on Windows, NNAPI on Android, and otherwise CUDA. It is also
/// reached by the name "accelerator".
MORTAR_API Provider platform_accelerator();

/// Loads the CUDA, cuDNN and TensorRT libraries in or under `folder`, so that the providers use
/// those. Returns the files loaded; throws if there are none, or if one does not load.
MORTAR_API std::vector<std::filesystem::path> preload_cuda(const std::filesystem::path& folder);

}  // namespace mortar
