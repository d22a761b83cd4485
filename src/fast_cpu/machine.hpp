#pragma once

// What the engine assumes about the processor, and about the runtime that it competes with.

#include "fast_cpu/basics.hpp"

namespace mortar::fast_cpu {

/// Times, in the unit of one operation of a matrix product at the processor's peak. That is about
/// a hundredth of a nanosecond.
namespace costs {

constexpr double pass = 16;           ///< of a step over one element
constexpr double runtime_pass = 30;   ///< the same in the runtime, which stores each result whole
constexpr double layout_change = 30;  ///< for each element at the edge of a part with images
constexpr double weight_fetch = 30;   ///< one float from memory
constexpr double product = 1.1;       ///< one operation of a large product
constexpr double runtime_product = 1.2;
constexpr double integer_product = 0.33;  ///< of bytes
constexpr double runtime_integer_product = 0.42;
constexpr double block_product = 0.45;  ///< of bytes that have a scale for each block
constexpr double to_bfloats = 8;        ///< rounding one element of a product's input
constexpr double to_bytes = 30;         ///< rotating and quantising one
constexpr double finishing = 20;        ///< one result of such a product
constexpr double step = 1e4;            ///< starting one
constexpr double runtime_node = 6e4;    ///< starting one
constexpr double part = 1.5e5;          ///< entering one, beyond what a node costs the runtime
constexpr double sharing = 1.5e6;       ///< a cheaper stage is over before a second thread helps

/// The share of its time that a part must save. The estimates are not finer than this.
constexpr double least_gain = 0.03;
/// And the share of the whole model's time.
constexpr double least_gain_in_model = 0.001;

/// The share of a layer's time that a lower precision must save.
constexpr double least_reduced_gain = 0.15;

}  // namespace costs

/// The sizes of one core's own caches, in bytes.
struct Caches {
  Index first = 32 * 1024;
  Index second = 1024 * 1024;
};

/// As the processor reports them, or typical ones if it does not.
const Caches& caches();

/// Buffers start on a cache line.
constexpr Index line_bytes = 64;
constexpr Index floats_per_line = line_bytes / sizeof(float);

/// A larger constant that is not packed stays with the runtime, which reads it in place.
constexpr Index most_copied_bytes = Index{4} << 20;

}  // namespace mortar::fast_cpu
