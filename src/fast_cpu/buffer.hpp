#pragma once

#include <memory>

#include "fast_cpu/machine.hpp"
#include "fast_cpu/types.hpp"

namespace mortar::fast_cpu {

/// Uninitialised memory that starts on a cache line. Copies share it.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index bytes);

  static Buffer of_floats(Index count) { return Buffer(count * Index{sizeof(float)}); }
  static Buffer copy_of(const void* data, Index bytes);
  /// Pages of its own, for a large buffer that comes and goes: the heap would keep the old ones.
  static Buffer mapped(Index bytes);

  /// A piece that keeps the whole alive.
  Buffer piece(Index offset, Index bytes) const;

  template <typename Element = float>
  Element* data() const {
    return reinterpret_cast<Element*>(data_.get());
  }
  Bytes bytes() const { return data_; }
  Index size() const { return size_; }  ///< in bytes

 private:
  std::shared_ptr<std::byte> data_;
  Index size_ = 0;
};

}  // namespace mortar::fast_cpu
