#pragma once

#include "fast_cpu/basics.hpp"

namespace mortar::fast_cpu {

/// A product of no more rows waits for memory.
constexpr Index few_rows = 4;

/// A core reads memory much faster from several places at once than from one, and fetching ahead
/// only hinders it. So such a product goes through this many stretches of its right side together.
constexpr Index memory_streams = 4;

}  // namespace mortar::fast_cpu
