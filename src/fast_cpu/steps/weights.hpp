#pragma once

#include <memory>

#include "fast_cpu/buffer.hpp"
#include "fast_cpu/graph/graph.hpp"
#include "fast_cpu/kernels/kernels.hpp"

namespace mortar::fast_cpu {

enum class Method : std::uint8_t { none, pointwise, depthwise, direct, winograd, transposed };

/// A node's weights in the order in which its kernel reads them. The method is chosen from the
/// weights alone, so that packing is done once for every input shape.
struct PackedWeights {
  Method method = Method::none;
  Buffer data;
  /// Of each matrix. There is one for each group, Winograd plane, or row of a transposed stride.
  Panels panels;
  Index matrix_pitch = 0;
  Index tile = 0;  ///< winograd: the side of an output tile
  /// direct: with few channels, all the taps in one row of the window make a single run.
  bool joins_taps = false;
  std::vector<float> zeros;  ///< a run of padding, for all the groups
  /// winograd: the direct method's weights too, if the model allows an image that is_thin().
  std::shared_ptr<const PackedWeights> for_thin_images;

  const float* matrix(Index index) const { return data.data() + index * matrix_pitch; }
};

/// Whether an output is so low or narrow that Winograd's tiles would be mostly padding.
constexpr bool is_thin(Index height, Index width) { return height <= 2 || width <= 2; }

PackedWeights pack_weights(const Node& node, const Kernels& kernels);

}  // namespace mortar::fast_cpu
