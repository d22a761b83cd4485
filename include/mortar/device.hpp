#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <mortar/export.hpp>

namespace mortar {

enum class Hardware { cpu, gpu, npu, other };

MORTAR_API std::string_view to_string(Hardware hardware) noexcept;

/// Where a tensor's memory is. `Session::devices()` lists those that a session can use.
class MORTAR_API Device {
 public:
  /// Ordinary memory.
  Device() = default;
  /// Any provider's memory, by ONNX Runtime's name for it. `vendor_id` is the PCI vendor, which
  /// only plug-in providers need.
  Device(std::string_view name, int id, Hardware hardware, bool host_accessible,
         std::uint32_t vendor_id = 0);

  static Device cpu() { return {}; }
  static Device cuda(int id = 0);
  /// Page-locked host memory, which copies to and from a CUDA device faster.
  static Device cuda_pinned(int id = 0);
  static Device directml(int id = 0);
  static Device webgpu();

  std::string_view name() const noexcept;
  int id() const noexcept;
  Hardware hardware() const noexcept;
  std::uint32_t vendor_id() const noexcept;
  /// Whether the CPU may read and write this memory.
  bool host_accessible() const noexcept;

  /// The name and the id identify the memory. Runtimes differ in what else they know of it.
  friend bool operator==(Device a, Device b) noexcept {
    return a.record_ == b.record_ || (a.name() == b.name() && a.id() == b.id());
  }

 private:
  struct Record;
  const Record* record_ = nullptr;
};

/// "Cpu", "Cuda:0"
MORTAR_API std::string to_string(Device device);

}  // namespace mortar
