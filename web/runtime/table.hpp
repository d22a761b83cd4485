#pragma once

// The OrtApi table over onnxruntime-web, and the handles that its parts share.

#include <onnxruntime_c_api.h>

#include <list>
#include <string_view>

#include <mortar/error.hpp>

#include "host.hpp"

struct OrtMemoryInfo {
  mortar::Device device;
};

struct OrtValue {
  mortar::AnyTensor tensor;
  OrtMemoryInfo memory{tensor.device()};
};

struct OrtTensorTypeAndShapeInfo {
  mortar::ValueType type;
};

struct OrtTypeInfo {
  OrtTensorTypeAndShapeInfo tensor;
};

/// The nodes that one provider took. A node's handle is its operator's name.
struct OrtEpAssignedSubgraph {
  const char* provider = nullptr;
  std::vector<const OrtEpAssignedNode*> nodes;
};

struct OrtSession {
  mortar::web::host::LoadedModel model;
  bool has_webgpu = false;
  /// `model.placement` as the table hands it out, made when it is first asked for.
  mutable std::list<OrtEpAssignedSubgraph> parts;
  mutable std::vector<const OrtEpAssignedSubgraph*> part_handles;
};

struct OrtSessionOptions : mortar::web::host::SessionSettings {};

namespace mortar::web {

/// Every allocator that the table hands out. `Alloc` gives host memory, whatever the device.
struct DeviceAllocator : OrtAllocator {
  explicit DeviceAllocator(Device where);

  OrtMemoryInfo memory;
};

/// Text that the caller gives back to the allocator.
char* copy_text(OrtAllocator* allocator, std::string_view text);

/// The size of the pool that all sessions share.
int pool_threads();

/// The exception that is being handled, as a status.
OrtStatus* current_failure() noexcept;

template <class Result, class... Parameters>
using Entry = Result (*)(Parameters...) noexcept;

/// Makes a table entry from a lambda without captures, which reports failure by throwing.
template <class Body>
struct Checked {
  explicit Checked(Body /*body*/) {}

  template <class... Parameters>
  operator Entry<OrtStatus*, Parameters...>() const {
    return [](Parameters... arguments) noexcept -> OrtStatus* {
      try {
        Body{}(arguments...);
        return nullptr;
      } catch (...) {
        return current_failure();
      }
    };
  }
};

void add_value_entries(OrtApi& api);
void add_option_entries(OrtApi& api);
void add_session_entries(OrtApi& api);
void add_description_entries(OrtApi& api);

}  // namespace mortar::web
