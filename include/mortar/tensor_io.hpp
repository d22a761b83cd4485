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
/// Types that NumPy lacks are widened without loss: small floats to float32, and 4- and 2-bit
/// integers to 8 bits. Strings are saved as text, or as bytes if one is not UTF-8.
MORTAR_API void save_npy(const std::filesystem::path& path, const TensorBase& tensor);

/// Which ONNX message a .pb file holds. The file itself does not say.
enum class ProtoMessage { tensor, sequence, map, optional };

/// Sparse tensors, external data and more than 32 levels of nesting are refused.
MORTAR_API Value load_pb(const std::filesystem::path& path,
                         ProtoMessage message = ProtoMessage::tensor);
MORTAR_API Value parse_pb(std::span<const std::byte> bytes,
                          ProtoMessage message = ProtoMessage::tensor);

}  // namespace mortar
