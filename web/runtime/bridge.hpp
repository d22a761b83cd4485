#pragma once

// The one way from C++ to JavaScript (src/host/host.ts). Requests and replies are JSON, and bulk
// data is named by its address.

#include <cstdint>
#include <nlohmann/json.hpp>

#include <mortar/error.hpp>

namespace mortar::web::bridge {

using Json = nlohmann::json;

/// Calls a method of the host, and throws its failure as an Error.
Json call(const char* method, Json arguments);
/// The same for a method that returns a promise. The browser goes on while C++ waits.
Json wait(const char* method, Json arguments);

inline std::uintptr_t address_of(const void* data) {
  return reinterpret_cast<std::uintptr_t>(data);
}

inline std::byte* pointer_at(const Json& address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): JavaScript has no other form of pointer
  return reinterpret_cast<std::byte*>(address.get<std::uintptr_t>());
}

}  // namespace mortar::web::bridge
