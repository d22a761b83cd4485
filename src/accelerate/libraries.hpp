#pragma once

// Finding the real runtime and fast-cpu. What is opened stays open.

#include <string>

namespace mortar::accelerate {

const std::string& own_path();

/// The handle of the runtime that the code at `caller` is to use. Throws if there is none.
void* runtime_for(const void* caller);

/// A symbol of the fast-cpu library beside this one. Throws if it does not load.
void* find_in_fast_cpu(const char* name);

}  // namespace mortar::accelerate
