#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include <mortar/value.hpp>

namespace mortar {

/// Reads NumPy's .npy format: either byte order, C or Fortran order, strings as UTF-8. Pickled
/// objects are refused.
MORTAR_API AnyTensor load_npy(const std::filesystem::path& path);
MORTAR_API AnyTensor parse_npy(std::span<const std::byte> bytes);
MORTAR_API void save_npy(const std::filesystem::path& path, const TensorBase& tensor);

/// Which ONNX message a .pb file holds. The file itself does not say.
enum class ProtoMessage { tensor, sequence, map, optional };

MORTAR_API Value load_pb(const std::filesystem::path& path,
                         ProtoMessage message = ProtoMessage::tensor);
MORTAR_API Value parse_pb(std::span<const std::byte> bytes,
                          ProtoMessage message = ProtoMessage::tensor);

}  // namespace mortar
