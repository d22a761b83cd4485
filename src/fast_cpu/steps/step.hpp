#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fast_cpu/dims.hpp"

namespace mortar::fast_cpu {

/// Work is divided by rows. A tensor's rows are numbered by its first two axes, or by fewer if that
/// leaves no axis to run along a row. So a channels-last image has its usual rows, and the images
/// of a batch follow each other.
inline Index row_axes(const Dims& dims) { return std::clamp<Index>(std::ssize(dims) - 1, 0, 2); }
inline Index row_count(const Dims& dims) { return product(dims, 0, row_axes(dims)); }
inline Index row_size(const Dims& dims) { return product(dims, row_axes(dims), std::ssize(dims)); }

/// The memory of a tensor: all of it, or a ring that holds its latest `capacity` rows.
struct View {
  float* data = nullptr;
  Index row_size = 0;
  Index capacity = 1;

  Index slot(Index row) const { return row < capacity ? row : row % capacity; }
  float* row(Index index) const { return data + slot(index) * row_size; }
  /// The first row after `row` that does not follow its neighbour in memory.
  Index wrap_after(Index row) const { return row - slot(row) + capacity; }
};

/// One piece of a step's work.
struct Call {
  std::span<const View> inputs;
  View output;
  Range rows;
  Index part = 0;
  float* scratch = nullptr;
};

/// A node bound to the shapes of one run. It is constant once planned, so runs can share it.
class Step {
 public:
  explicit Step(Dims output);
  virtual ~Step() = default;

  virtual void run(const Call& call) const = 0;

  /// The rows of an input that some output rows need. Nothing, if the step needs all of it.
  virtual std::optional<Range> input_rows(Index /*input*/, Range /*rows*/) const { return {}; }

  /// Asks the step to add one more input of its own shape, and then to apply `epilogue`.
  virtual bool absorb_sum(const Epilogue& /*epilogue*/) { return false; }

  /// Asks the step to multiply by one more input, which has a value for each image and channel.
  virtual bool absorb_gate() { return false; }

  Index band_count() const { return rows / period * divide_up(period, band); }
  Range band_rows(Index index) const;
  /// The first boundary between bands that is not before `row`.
  Index round_to_band(Index row) const;

  Dims dims;  ///< of the output
  /// The output's rows, unless `streams` is false and the step numbers its work in another way.
  Index rows = 0;
  bool streams = true;
  Index band = 1;           ///< enough rows for one call to be efficient
  Index period = 1;         ///< bands start afresh at multiples of this
  Index parts = 1;          ///< calls that share each band, by columns
  double cost = 0;          ///< as the number of operations in a matrix product that takes as long
  Index scratch = 0;        ///< floats that a call may use
  Index weight_floats = 0;  ///< that every call reads

 protected:
  /// Sets `band` to about `wanted` rows, so that all bands are nearly equal.
  void set_band(Index wanted);
  /// For a step that works on `count` pieces of `size` floats and not by rows.
  void number_work(Index count, Index size);
};

/// Steps keep tables of pointers in their scratch memory.
constexpr Index floats_per_pointer = 2;
static_assert(sizeof(void*) <= floats_per_pointer * sizeof(float));

/// What touching one float costs, in the unit of Step::cost.
constexpr double cost_per_float = 16;

/// Calls `visit` for each stretch of the rows that is contiguous in the output and in the inputs
/// for which `is_aligned` holds.
template <typename IsAligned, typename Visit>
void for_each_stretch(const Call& call, const IsAligned& is_aligned, const Visit& visit) {
  for (Index row = call.rows.begin; row < call.rows.end;) {
    Index end = std::min(call.rows.end, call.output.wrap_after(row));
    for (Index input = 0; input < std::ssize(call.inputs); ++input) {
      if (is_aligned(input)) end = std::min(end, call.inputs[input].wrap_after(row));
    }
    visit(Range{row, end});
    row = end;
  }
}

inline bool every_input(Index /*input*/) { return true; }

}  // namespace mortar::fast_cpu
