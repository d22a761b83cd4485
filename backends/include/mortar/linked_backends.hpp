#pragma once

#include <string>

#include <mortar/runtime.hpp>

namespace mortar {
namespace detail {

extern "C" const OrtApi* mortar_tract_api(int* api_version, const char** version);
extern "C" const OrtApi* mortar_candle_api(int* api_version, const char** version);

inline Runtime linked_runtime(decltype(&mortar_tract_api) entry, const std::string& name,
                              const RuntimeOptions& options) {
  int api_version = 0;
  const char* version = nullptr;
  const OrtApi* api = entry(&api_version, &version);
  return Runtime::from_api(api, api_version, name + ' ' + version, options);
}

}  // namespace detail

/// The tract inside a program that links `mortar::linked_tract`.
inline Runtime linked_tract(const RuntimeOptions& options = {}) {
  return detail::linked_runtime(detail::mortar_tract_api, "tract", options);
}

/// The candle inside a program that links `mortar::linked_candle`.
inline Runtime linked_candle(const RuntimeOptions& options = {}) {
  return detail::linked_runtime(detail::mortar_candle_api, "candle", options);
}

}  // namespace mortar
