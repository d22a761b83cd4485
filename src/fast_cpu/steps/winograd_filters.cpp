#include "fast_cpu/steps/winograd_filters.hpp"

#include <array>

namespace mortar::fast_cpu {

// It works on each weight alone, and so on the panels as they are packed.
template <typename Place>
void WinogradFilters::transform(Index group, Index column, Index segment,
                                const Place& place) const {
  const auto& [kernels, weights, packed] = layer_;
  const Panels panel = packed.panels.at(column);
  const Index size = weights.inputs * (panel.size / panel.depth);
  std::array<const float*, 9> taps{};
  for (Index at = 0; at < scheme_.taps * (scheme_.is_square ? scheme_.taps : 1); ++at) {
    const Index tap = (segment / stride_ * scheme_.taps + at) * stride_ + segment % stride_;
    if (tap < size_) taps[at] = packed.matrix(group) + column * panel.depth + tap * size;
  }
  std::array<float*, 36> planes{};
  for (Index plane = 0; plane < planes_; ++plane) {
    if (segment < segments(plane)) planes[plane] = place(plane) + segment * size;
  }
  kernels.winograd_filters(scheme_, taps.data(), planes.data(), size);
}

class WinogradFilters::Transform final : public Step {
 public:
  explicit Transform(const WinogradFilters& filters)
      : Step({filters.floats()}),
        filters_(filters),
        width_(filters.layer_.packed.panels.width),
        panel_count_(divide_up(filters.layer_.packed.panels.columns, width_)) {
    const Index pieces = filters.layer_.weights.groups * panel_count_ * filters.segments_;
    number_work(pieces, filters.floats() / pieces);
  }

  void run(const Call& call) const override {
    for (Index piece = call.rows.begin; piece < call.rows.end; ++piece) {
      const Index panel = piece / filters_.segments_;
      const Index group = panel / panel_count_;
      const Index column = panel % panel_count_ * width_;
      filters_.transform(group, column, piece % filters_.segments_, [&](Index plane) {
        return call.output.data() + filters_.offset(group, plane) +
               column * filters_.panels(plane).depth;
      });
    }
  }

 private:
  WinogradFilters filters_;
  Index width_;
  Index panel_count_;
};

Index WinogradFilters::panel_pitch() const { return plane_pitch(panels(0).at(0).size); }

void WinogradFilters::make_panel(Index group, Index column, float* result) const {
  const Target planes{result, panel_pitch()};
  for (Index segment = 0; segment < segments_; ++segment) {
    transform(group, column, segment, [&](Index plane) { return planes.row(plane); });
  }
}

WinogradFilters::WinogradFilters(const Layer& layer, const WinogradScheme& scheme, Index size,
                                 Index stride)
    : layer_(layer),
      scheme_(scheme),
      size_(size),
      stride_(stride),
      planes_(scheme.span() * (scheme.is_square ? scheme.span() : 1)) {
  if (!scheme.is_square) {
    const auto segments_with = [&](Index tap) {
      const Index period = scheme.taps * stride;
      const Index rest = size % period - tap * stride;
      return size / period * stride + std::clamp<Index>(rest, 0, stride);
    };
    segments_ = segments_with(0);
    last_segments_ = segments_with(scheme.taps - 1);
  }
  pitch_ = plane_pitch(panels(0).size);
}

WinogradFilters WinogradFilters::square(const Layer& layer, Index tile) {
  return {layer, {tile, 3, true}, 9, 1};
}

WinogradFilters WinogradFilters::linear(const Layer& layer, Index size, Index stride, Index taps) {
  return {layer, {sequence_tile, taps, false}, size, stride};
}

Panels WinogradFilters::panels(Index plane) const {
  Panels panels = layer_.packed.panels;
  const Index depth = segments(plane) * layer_.weights.inputs;
  panels.size = panels.size / panels.depth * depth;
  panels.depth = depth;
  return panels;
}

Tensor WinogradFilters::plan(Planner& planner) const { return planner.add<Transform>({}, *this); }

}  // namespace mortar::fast_cpu
