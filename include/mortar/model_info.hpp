#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <mortar/export.hpp>

namespace mortar {

/// What an ONNX file holds. Inputs, outputs and metadata come from a Session.
struct ModelInfo {
  std::int64_t ir_version = 0;
  /// The version of each operator set, by domain. The standard domain is "ai.onnx".
  std::map<std::string, std::int64_t> opsets;
  /// How many nodes use each operator, subgraphs and function bodies included. Operators outside
  /// the standard domain are named like "com.microsoft::Attention".
  std::map<std::string, std::size_t> operators;
  /// The number of weight tensors, and their size as stored, external files included.
  std::size_t initializer_count = 0;
  std::uint64_t initializer_bytes = 0;
  /// The external-data files, sorted, as the model names them: relative to its folder.
  std::vector<std::string> external_files;
};

/// Reads a model's structure without a runtime and without loading its weights.
///
/// Throws `invalid_model` with the cause if the file is empty, truncated, damaged or something
/// else, `unsupported` for an `.ort` file, and `limit_exceeded` for more than 64 nested subgraphs.
MORTAR_API ModelInfo inspect_model(const std::filesystem::path& path);
MORTAR_API ModelInfo inspect_model(std::span<const std::byte> bytes);

}  // namespace mortar
