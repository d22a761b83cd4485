#pragma once

#include <memory>

#include "fast_cpu/basics.hpp"

namespace mortar::fast_cpu {

/// Buffers start on a cache line, and so does anything placed at a multiple of this in them.
constexpr Index floats_per_line = 16;

/// Uninitialised, aligned floats.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size);

  /// Pages of its own, for a large buffer that comes and goes: the heap would keep the old ones.
  static Buffer mapped(Index size);

  float* data() const { return data_.get(); }
  Index size() const { return size_; }

 private:
  std::shared_ptr<float> data_;
  Index size_ = 0;
};

}  // namespace mortar::fast_cpu
