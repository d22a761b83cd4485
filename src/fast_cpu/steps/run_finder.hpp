#pragma once

#include <utility>

#include "fast_cpu/steps/geometry.hpp"
#include "fast_cpu/steps/weights.hpp"

namespace mortar::fast_cpu {

/// The most pixels in one product. Their inputs stay in the cache while all the panels pass.
constexpr Index most_pixels = 12 * whole_tiles;

inline Index pixels_per_product(Index pixels) {
  return round_up(divide_up(pixels, divide_up(pixels, most_pixels)), whole_tiles);
}

/// Writes the address of every `step`th row from `first` on, or `zeros` for one in the padding.
/// The member's `height` rows start at row `start` of the view.
inline void list_padded_rows(const View& view, Index start, Index height, Index first, Index step,
                             Index count, const float* zeros, const float** table) {
  const Index begin = std::min(divide_up(std::max<Index>(-first, 0), step), count);
  const Index end = std::clamp(divide_up(std::max<Index>(height - first, 0), step), begin, count);
  std::fill(table, table + begin, zeros);
  view.list_rows(start + first + begin * step, step, end - begin, table + begin);
  std::fill(table + end, table + count, zeros);
}

/// Lists, for a product, where each output pixel's runs of input start.
class RunFinder {
 public:
  RunFinder(const Geometry& geometry, const PackedWeights& packed)
      : geometry_(geometry),
        zeros_(packed.zeros.data()),
        joined_(packed.joins_taps ? geometry.across.size : 1),
        joins_down_(packed.joins_taps && geometry.across.size == 1),
        run_((joins_down_ ? geometry.down.size : joined_) * geometry.channels) {
    const Sweep& across = geometry.across;
    for (Index tap = 0; tap < across.size; tap += joined_) {
      const Index start = across.source(0, tap);
      const Index room = across.input - joined_ - start;
      inside_.push_back({divide_up(std::max<Index>(-start, 0), across.stride),
                         room < 0 ? 0 : room / across.stride + 1});
    }
  }

  /// A sequence's whole window is one run, so the input cannot be a ring.
  bool joins_down() const { return joins_down_; }
  Index taps() const { return joins_down_ ? 1 : geometry_.down.size * std::ssize(inside_); }
  Index scratch() const {
    return table_floats() + (joined_ > 1 || joins_down_ ? taps() * most_pixels * run_ : 0);
  }

  /// `pixels` count on from the start of output row `row`.
  const float* const* find(const View& input, Index row, Range pixels, float* scratch) const {
    const Sweep& down = geometry_.down;
    const Index width = geometry_.across.output;
    auto* table = reinterpret_cast<const float**>(scratch);
    float* patches = scratch + table_floats();
    if (geometry_.across.is_single()) {
      find_in_sequences(input, {row + pixels.begin, row + pixels.end}, table, patches);
      return table;
    }
    for (Index pixel = pixels.begin; pixel < pixels.end;) {
      const Index image = (row + pixel / width) / down.output;
      const Index y = (row + pixel / width) % down.output;
      const Range xs{pixel % width, std::min(width, pixel % width + pixels.end - pixel)};
      const float** entries = table + (pixel - pixels.begin);
      for (Index tap_y = 0; tap_y < down.size; ++tap_y) {
        const Index source = down.source(y, tap_y);
        for (Index tap_x = 0; tap_x < std::ssize(inside_); ++tap_x, entries += pixels.size()) {
          if (down.exists(source)) {
            fill(entries, input.row(image * down.input + source), xs, tap_x, patches);
          } else {
            std::fill_n(entries, xs.size(), zeros_);
          }
        }
      }
      pixel += xs.size();
    }
    return table;
  }

 private:
  Index table_floats() const { return taps() * most_pixels * floats_per_pointer; }

  void find_in_sequences(const View& input, Range rows, const float** table, float* patches) const {
    const Sweep& down = geometry_.down;
    for_each_member(rows, down.output, [&](Index member, Range positions) {
      const float* sequence = input.row(member * down.input);
      for (Index at = positions.begin; joins_down_ && at < positions.end; ++at) {
        const Index start = down.source(at, 0);
        const bool is_inside = start >= 0 && start + down.size <= down.input;
        table[at - positions.begin] = is_inside ? sequence + start * geometry_.channels
                                                : patched_run(sequence, down, at, patches);
      }
      for (Index tap = 0; !joins_down_ && tap < down.size; ++tap) {
        list_padded_rows(input, member * down.input, down.input, down.source(positions.begin, tap),
                         down.stride, positions.size(), zeros_, table + tap * rows.size());
      }
      table += positions.size();
    });
  }

  void fill(const float** entries, const float* row, Range xs, Index tap, float*& patches) const {
    const Sweep& across = geometry_.across;
    const Index begin = std::clamp(inside_[tap].begin, xs.begin, xs.end);
    const Index end = std::clamp(inside_[tap].end, begin, xs.end);
    for (Index x = xs.begin; x < begin; ++x) *entries++ = border_run(row, x, patches);
    const Index step = across.stride * geometry_.channels;
    Index offset = across.source(begin, tap) * geometry_.channels;
#pragma GCC unroll 4
    for (Index x = begin; x < end; ++x, offset += step) *entries++ = row + offset;
    for (Index x = end; x < xs.end; ++x) *entries++ = border_run(row, x, patches);
  }

  const float* border_run(const float* row, Index x, float*& patches) const {
    return joined_ == 1 ? zeros_ : patched_run(row, geometry_.across, x, patches);
  }

  /// A joined run that is partly padding needs a copy.
  const float* patched_run(const float* row, const Sweep& sweep, Index x, float*& patches) const {
    const Index channels = geometry_.channels;
    const Index start = sweep.source(x, 0);
    const Range present{std::max<Index>(start, 0), std::min(start + sweep.size, sweep.input)};
    if (present.empty()) return zeros_;
    float* patch = std::exchange(patches, patches + run_);
    std::fill_n(patch, run_, 0.0F);
    std::copy_n(row + present.begin * channels, present.size() * channels,
                patch + (present.begin - start) * channels);
    return patch;
  }

  Geometry geometry_;
  const float* zeros_;
  Index joined_;
  bool joins_down_;
  Index run_;
  std::vector<Range> inside_;  ///< for each run across, the outputs for which it has no padding
};

}  // namespace mortar::fast_cpu
