#include "fast_cpu/steps/winograd_filters.hpp"

#include <array>

namespace mortar::fast_cpu {

/// Works on each weight alone, and so on the panels as they are packed.
class WinogradFilters::Transform final : public Step {
 public:
  explicit Transform(const WinogradFilters& filters)
      : Step({filters.floats()}),
        filters_(filters),
        panels_(filters.layer_.packed.panels),
        panel_count_(divide_up(panels_.columns, panels_.width)) {
    const Index pieces = filters.layer_.weights.groups * panel_count_ * filters.segments_;
    number_work(pieces, filters.floats() / pieces);
  }

  void run(const Call& call) const override {
    for (Index piece = call.rows.begin; piece < call.rows.end; ++piece) {
      const Index panel = piece / filters_.segments_;
      transform(panel / panel_count_, panel % panel_count_ * panels_.width,
                piece % filters_.segments_, call.output.data());
    }
  }

 private:
  void transform(Index group, Index column, Index segment, float* result) const {
    const auto& [kernels, weights, packed] = filters_.layer_;
    const WinogradScheme& scheme = filters_.scheme_;
    const Index width = std::min(panels_.width, panels_.size / panels_.depth - column);
    const Index size = weights.inputs * width;
    const Index stride = filters_.stride_;
    std::array<const float*, 9> taps{};
    for (Index at = 0; at < scheme.taps * (scheme.is_square ? scheme.taps : 1); ++at) {
      const Index tap = (segment / stride * scheme.taps + at) * stride + segment % stride;
      if (tap < filters_.size_)
        taps[at] = packed.matrix(group) + column * panels_.depth + tap * size;
    }
    std::array<float*, 36> planes{};
    for (Index plane = 0; plane < filters_.planes_; ++plane) {
      const Index segments = filters_.segments(plane);
      if (segment >= segments) continue;
      planes[plane] = result + filters_.offset(group, plane) + column * segments * weights.inputs +
                      segment * size;
    }
    kernels.winograd_filters(scheme, taps.data(), planes.data(), size);
  }

  WinogradFilters filters_;
  const Panels& panels_;
  Index panel_count_;
};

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
