#pragma once

#include <mortar/device.hpp>

#include "runtime/environment.hpp"

namespace mortar::detail {

/// The runtime's description of a device's memory. It lives as long as the process.
const OrtMemoryInfo* memory_info_of(const Environment& env, Device device);

Device device_of(const Environment& env, const OrtMemoryInfo* info);

}  // namespace mortar::detail
