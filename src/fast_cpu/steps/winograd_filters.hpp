#pragma once

#include "fast_cpu/steps/convolution.hpp"

namespace mortar::fast_cpu {

/// A layer's filters in Winograd's domain: a matrix for each group and plane. They are two to four
/// times as large as the filters, so each run makes them anew, in its working memory.
class WinogradFilters {
 public:
  /// For tiles of `tile` x `tile` outputs of a 3x3 filter.
  static WinogradFilters square(const Layer& layer, Index tile);
  /// For a filter along a sequence, cut into segments of `taps` taps that lie a stride apart.
  /// Segments that start at neighbouring taps follow each other.
  static WinogradFilters linear(const Layer& layer, Index size, Index stride, Index taps);

  /// Adds the step that makes them all.
  Tensor plan(Planner& planner) const;
  /// Makes one panel of one group alone, with its planes `panel_pitch()` apart.
  void make_panel(Index group, Index column, float* result) const;
  Index panel_pitch() const;

  Index planes() const { return planes_; }
  Index segments(Index plane) const { return plane + 1 < planes_ ? segments_ : last_segments_; }
  Panels panels(Index plane) const;
  Index offset(Index group, Index plane) const { return (group * planes_ + plane) * pitch_; }
  Index floats() const { return offset(layer_.weights.groups, 0); }

 private:
  class Transform;
  WinogradFilters(const Layer& layer, const WinogradScheme& scheme, Index size, Index stride);

  /// `place` is told a plane, and says where that plane's panel starts.
  template <typename Place>
  void transform(Index group, Index column, Index segment, const Place& place) const;

  Layer layer_;
  WinogradScheme scheme_;
  Index size_;
  Index stride_;
  Index planes_;
  Index segments_ = 1;
  /// The last plane holds only each segment's last tap, which the final segments may lack.
  Index last_segments_ = 1;
  Index pitch_ = 0;
};

/// An odd number of cache lines, so that the planes do not compete for one set of the cache.
constexpr Index plane_pitch(Index floats) {
  return round_up(floats, 2 * floats_per_line) + floats_per_line;
}

/// Whether the packed filters can be cut between taps, and have enough channels to repay the
/// transforms.
inline bool suits_winograd(const Weights& weights, const PackedWeights* packed = nullptr) {
  const bool pairs_across_taps =
      packed != nullptr && packed->panels.paired && weights.inputs % 2 != 0;
  return weights.inputs >= 16 && weights.outputs / weights.groups >= 16 && !pairs_across_taps;
}

}  // namespace mortar::fast_cpu
