#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include <mortar/tensor.hpp>

namespace mortar {

/// One device's memory, through a session's provider. It and its tensors keep the session alive.
class MORTAR_API Allocator {
 public:
  Allocator(const Allocator&) = default;
  Allocator& operator=(const Allocator&) = default;

  Device device() const noexcept;

  /// A tensor on the device. Its contents are undefined.
  AnyTensor allocate(ElementType type, const Shape& shape) const;
  /// A copy of `source` on the device.
  AnyTensor upload(const TensorBase& source) const;
  /// A copy of `source` in ordinary memory.
  AnyTensor download(const TensorBase& source) const;
  /// Copies between tensors of one type and shape, each on this device or the host, and waits.
  void copy(const TensorBase& source, const AnyMutableView& destination) const;

  /// The runtime's counters, such as "InUse" and "TotalAllocated" in bytes. Only arenas have any.
  std::map<std::string, std::int64_t> statistics() const;

 private:
  friend class Session;
  struct State;
  explicit Allocator(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace mortar
