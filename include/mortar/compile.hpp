#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include <mortar/session_options.hpp>

namespace mortar {

struct CompileOptions {
  /// It must name the provider to compile for. There is no fallback and no verification.
  SessionOptions session{};
  /// Keeps the compiled code inside the model, rather than in a file beside it.
  bool embed = true;
  /// Weights that are left uncompiled and have at least this many bytes go to "<output>.data".
  std::optional<std::size_t> external_weights_from{};
};

/// Does ahead of time the compiling that a provider would do at each load. The result loads like
/// any model, with the same provider on the same kind of hardware. Needs ONNX Runtime 1.22.
///
/// Returns the files written, `output` last. Throws `provider_failed` if nothing was compiled.
MORTAR_API std::vector<std::filesystem::path> compile_model(const std::filesystem::path& model,
                                                            const std::filesystem::path& output,
                                                            const CompileOptions& options);
MORTAR_API std::vector<std::filesystem::path> compile_model(std::span<const std::byte> model,
                                                            const std::filesystem::path& output,
                                                            const CompileOptions& options);

}  // namespace mortar
