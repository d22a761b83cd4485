#pragma once

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/geometry.hpp"

namespace mortar::fast_cpu {

/// Keeps every product of a window's fields and an image's size within an Index.
constexpr Index largest_window_field = 1 << 16;

/// The attribute, which must hold `count` values of at least `least`, and defaults to those.
inline Dims window_field(const Import& import, const char* attribute, std::size_t count,
                         Index least) {
  Dims values = import.get(attribute, Dims(count, least));
  const auto is_usable = [&](Index value) {
    return value >= least && value <= largest_window_field;
  };
  if (values.size() != count || !std::ranges::all_of(values, is_usable)) {
    Import::decline("its " + std::string(attribute) + " are out of range");
  }
  return values;
}

/// The windows of a convolution or a pooling. It declines invalid nodes too, so that the user gets
/// the runtime's own message.
inline Windows read_windows(const Import& import, const Dims& size) {
  const std::size_t axes = size.size();
  Import::require(axes == 1 || axes == 2, "it slides along neither one axis nor two");
  Import::require(import.get("kernel_shape", size) == size && std::ranges::min(size) > 0 &&
                      std::ranges::max(size) <= largest_window_field,
                  "its window's size is out of range");
  const Dims strides = window_field(import, "strides", axes, 1);
  const Dims dilations = window_field(import, "dilations", axes, 1);
  const Dims pads = window_field(import, "pads", 2 * axes, 0);
  const auto mode = import.get<std::string>("auto_pad", "NOTSET");
  const bool rounds_up = import.is_set("ceil_mode");
  Padding padding = Padding::given;
  if (mode == "SAME_UPPER") padding = Padding::same_upper;
  if (mode == "SAME_LOWER") padding = Padding::same_lower;
  bool is_clear = mode == "NOTSET" || ((padding != Padding::given || mode == "VALID") &&
                                       !rounds_up && std::ranges::max(pads) == 0);
  Windows windows{.axes = std::ssize(size)};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    is_clear &=
        padding == Padding::given || (dilations[axis] == 1 && strides[axis] <= size[axis] + 1);
    (axis == 0 ? windows.down : windows.across) = {size[axis], strides[axis],     dilations[axis],
                                                   pads[axis], pads[axes + axis], padding,
                                                   rounds_up};
  }
  Import::require(is_clear, "versions of the runtime disagree about its automatic padding");
  return windows;
}

}  // namespace mortar::fast_cpu
