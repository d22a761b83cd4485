#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fast_cpu/machine.hpp"
#include "fast_cpu/plan/tensor.hpp"

namespace mortar::fast_cpu {

class Planner;

/// The memory of a tensor: all of it, or a ring that holds its latest `capacity` rows.
struct View {
  static constexpr Index whole = Index{1} << 62;

  std::byte* bytes = nullptr;
  Index pitch = 0;  ///< in bytes
  Index capacity = whole;

  template <typename Element = float>
  Element* data() const {
    return reinterpret_cast<Element*>(bytes);
  }
  Index slot(Index row) const { return row < capacity ? row : row % capacity; }
  template <typename Element = float>
  Element* row(Index index) const {
    return reinterpret_cast<Element*>(bytes + slot(index) * pitch);
  }
  /// The first row after `row` that does not follow its neighbour in memory.
  Index wrap_after(Index row) const { return row - slot(row) + capacity; }

  /// Writes the addresses of `count` rows, `step` apart, with one division for each wrap.
  template <typename Pointer>
  void list_rows(Index first, Index step, Index count, Pointer* table) const {
    for (Pointer* end = table + count; table != end;) {
      std::byte* address = row<std::byte>(first);
      for (const Index wrap = wrap_after(first); first < wrap && table != end; first += step) {
        *table++ = reinterpret_cast<Pointer>(address);
        address += step * pitch;
      }
    }
  }
};

/// One piece of a step's work.
struct Call {
  std::span<const View> inputs;
  View output;
  Range rows;
  Index part = 0;
  float* scratch = nullptr;
  /// What this thread's last call left in the scratch, or `unknown` if that was another step's.
  Index& memo;
};

/// Some of a node's work, bound to the shapes of one run. It is constant once planned, so runs can
/// share it. Its result is dense.
class Step {
 public:
  explicit Step(Dims result, Type result_type = Type::float32);
  virtual ~Step() = default;

  /// Throws ShapeError if an element of an input is not allowed.
  virtual void run(const Call& call) const = 0;

  /// The rows of an input that some output rows need. Nothing, if the step needs all of it.
  virtual std::optional<Range> input_rows(Index /*input*/, Range /*rows*/) const { return {}; }

  /// Asks the step to apply `epilogue` to its result.
  virtual bool absorb_epilogue(const Epilogue& /*epilogue*/) { return false; }

  /// Asks the step to make `result (arithmetic) other` in place of `result`, which is a view of all
  /// that it makes, and `other` has that shape. If it agrees, it returns the input to be added.
  virtual std::optional<Tensor> absorb(Planner& /*planner*/, Arithmetic /*arithmetic*/,
                                       const Tensor& /*result*/, const Tensor& /*other*/) {
    return {};
  }

  Index band_count() const { return rows / period * divide_up(period, band); }
  Range band_rows(Index index) const;
  /// The first boundary between bands that is not before `row`.
  Index round_to_band(Index row) const;

  Dims dims;  ///< of the result
  Type type;
  Index row_size = 0;
  /// The result's rows, unless `streams` is false and the step numbers its work in another way.
  Index rows = 0;
  bool streams = true;
  Index band = 1;           ///< enough rows for one call to be efficient
  Index period = 1;         ///< bands start afresh at multiples of this
  Index parts = 1;          ///< calls that share each band, by columns
  double cost = 0;          ///< in the unit of `costs`
  Index scratch = 0;        ///< floats that a call may use
  Index weight_floats = 0;  ///< that every call reads
  /// An input as large as the result, which may be given that input's memory.
  Index updated_input = unknown;

 protected:
  /// Sets `band` to about `wanted` rows, so that all bands are nearly equal.
  void set_band(Index wanted);
  /// For a step that works on `count` pieces of `size` elements and not by rows.
  void number_work(Index count, Index size);
};

/// Steps keep tables of pointers in their scratch memory.
constexpr Index floats_per_pointer = 2;
static_assert(sizeof(void*) <= floats_per_pointer * sizeof(float));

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

/// Calls `visit(member, rows)` for each member of a batch that the rows reach, where each member
/// has `height` rows. The rows passed count from the member's first.
template <typename Visit>
void for_each_member(Range rows, Index height, const Visit& visit) {
  for (Index member = rows.begin / height; member * height < rows.end; ++member) {
    const Index first = member * height;
    visit(member,
          Range{std::max<Index>(rows.begin - first, 0), std::min(rows.end - first, height)});
  }
}

inline bool every_input(Index /*input*/) { return true; }
inline bool first_input(Index input) { return input == 0; }

}  // namespace mortar::fast_cpu
