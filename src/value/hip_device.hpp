#pragma once

#include <mortar/device.hpp>

namespace mortar::detail {

/// The memory of AMD's providers, or host memory that is page-locked for them.
inline Device hip_device(int id, bool pinned = false) {
  constexpr std::uint32_t amd = 0x1002;
  return {pinned ? "HipPinned" : "Hip", id, Hardware::gpu, pinned, amd};
}

}  // namespace mortar::detail
