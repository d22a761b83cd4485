#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <mortar/runtime.hpp>

namespace mortar::detail {

/// What a runtime can do. It cannot be found by trying: many of a backend's stubs report success.
class Features {
 public:
  /// Reads the table's build information, in the form that `Runtime::from_api` describes.
  Features(const OrtApi& api, int api_version);

  /// "tract". Empty for ONNX Runtime.
  const std::string& backend() const noexcept { return backend_; }
  bool has(Feature feature) const noexcept {
    return (bits_ >> static_cast<unsigned>(feature) & 1) != 0;
  }
  /// "lacks profiling", and what would have it.
  std::string describe_lack(Feature feature) const;

 private:
  std::string backend_;
  std::uint64_t bits_ = 0;
};

}  // namespace mortar::detail
