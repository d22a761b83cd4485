#pragma once

#include <array>

#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

/// Every height of a product's tiles divides this.
constexpr Index whole_tiles = 24;

enum class Padding : std::uint8_t { given, same_upper, same_lower };

/// A sliding window along one axis.
struct Window {
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad_before = 0;
  Index pad_after = 0;
  Padding padding = Padding::given;
  bool rounds_up = false;

  bool is_pointwise() const {
    return size == 1 && stride == 1 && pad_before == 0 && pad_after == 0;
  }
};

/// A window down an image and across it. A sequence is an image one pixel wide.
struct Windows {
  Index axes = 2;  ///< that the model's tensor has after its channels
  Window down;
  Window across;

  Index taps() const { return down.size * across.size; }
  bool is_pointwise() const { return down.is_pointwise() && across.is_pointwise(); }
};

/// The input of a convolution or a pooling, stored as [batch, height, width, channels].
class Image {
 public:
  /// Throws ShapeError if the input has another rank, or other `channels` unless that is `unknown`.
  Image(Planner& planner, const Tensor& input, const Windows& given, Index channels = unknown,
        bool may_turn = true);

  /// A result that is stored in the same way, with the model's axes.
  Tensor restore(const Tensor& result) const;
  [[noreturn]] void fail_as_too_small() const;

  Windows windows;
  Tensor stored;

 private:
  Dims model_dims_;
  bool is_turned_ = false;  ///< one pixel high, and so treated as a sequence
};

/// A window bound to the size of the axis that it slides along.
struct Sweep {
  Index input = 0;
  Index output = 0;
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad = 0;

  /// The input position under a tap. It may lie in the padding.
  Index source(Index position, Index tap) const { return position * stride - pad + tap * dilation; }
  bool exists(Index source) const { return source >= 0 && source < input; }
  bool is_single() const { return input == 1 && output == 1 && size == 1 && pad == 0; }

  /// The rows that `rows` of the output read, both counted through the batch.
  Range rows_under(Range rows) const {
    const auto input_row = [&](Index row, Index tap) {
      return row / output * input + std::clamp<Index>(source(row % output, tap), 0, input - 1);
    };
    return {input_row(rows.begin, 0), input_row(rows.end - 1, size - 1) + 1};
  }
};

/// The two sweeps of a convolution or a pooling.
struct Geometry {
  /// Throws ShapeError if the image is too small.
  Geometry(const Image& image, bool is_pool);
  Geometry() = default;

  Dims output_dims(Index output_channels) const {
    return {batch, down.output, across.output, output_channels};
  }

  Index batch = 0;
  Index channels = 0;
  Sweep down;
  Sweep across;
};

}  // namespace mortar::fast_cpu
