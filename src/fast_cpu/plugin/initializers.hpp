#pragma once

#include <filesystem>

#include "fast_cpu/plugin/runtime.hpp"

namespace mortar::fast_cpu {

/// The elements of a constant initializer, which last at least while its graph does. `folder` is
/// the model's. Throws if they are not of this type and shape.
Bytes read_initializer(Runtime runtime, const OrtValueInfo* info, Type type, const Dims& dims,
                       const std::filesystem::path& folder);

}  // namespace mortar::fast_cpu
