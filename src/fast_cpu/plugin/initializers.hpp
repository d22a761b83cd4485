#pragma once

#include <filesystem>

#include "fast_cpu/plugin/runtime.hpp"

namespace mortar::fast_cpu {

/// False for a body's outer initializer whose file is too short, or outside the model's folder.
bool can_read_initializer(Runtime runtime, const OrtValueInfo* info, Type type, const Dims& dims,
                          const std::filesystem::path& model);

/// The elements of a constant initializer that can be read, which last at least while its graph
/// does. Throws if they are not of this type and shape.
Bytes read_initializer(Runtime runtime, const OrtValueInfo* info, Type type, const Dims& dims,
                       const std::filesystem::path& model);

/// Once the runtime has freed the weights that were packed, gives their pages back to the system.
/// The heap would keep them.
void return_freed_initializers();

}  // namespace mortar::fast_cpu
