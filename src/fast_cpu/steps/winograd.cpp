// 3x3 convolution by Winograd's minimal filtering.

#include <array>

#include "fast_cpu/steps/geometry.hpp"

namespace mortar::fast_cpu {

namespace {

class Winograd final : public WeightedStep {
 public:
  Winograd(const Binding& binding, const Geometry& geometry)
      : WeightedStep(binding, geometry.output_dims(binding.node.weights.outputs)),
        geometry_(geometry),
        tile_(packed_.tile),
        planes_((tile_ + 2) * (tile_ + 2)),
        tiles_across_(divide_up(dims[2], tile_)),
        input_pitch_(round_up(geometry.channels, kernels_.lanes)),
        output_pitch_(round_up(dims[3], kernels_.lanes)) {
    const Index tiles_down = divide_up(dims[1], tile_);
    const Index bands = std::max<Index>(tiles_down * tiles_across_ / least_tiles, 1);
    period = dims[1];
    band = divide_up(tiles_down, std::min(bands, tiles_down)) * tile_;
    const Index band_tiles = band / tile_ * tiles_across_;
    batch_ = round_up(divide_up(band_tiles, divide_up(band_tiles, most_tiles)), 2);
    if (batch_ < band_tiles) batch_ = round_up(batch_, 8);
    scratch = planes_ * (plane_size(input_pitch_) + plane_size(output_pitch_));
    cost += 3.0 * dims[0] * tiles_down * tiles_across_ * weight_floats;
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    if (input != 0) return wanted;
    const Index begin = wanted.begin - wanted.begin % period % tile_;
    const Index within = wanted.end % period;
    return geometry_.down.rows_under(
        {begin, wanted.end - within + std::min(round_up(within, tile_), period)});
  }

  void run(const Call& call) const override {
    // Tiles keep their place in the image, so a result does not depend on the rows asked for.
    const Index first_image = call.rows.begin / period;
    for (Index image = first_image; image * period < call.rows.end; ++image) {
      const Index top = std::max<Index>(call.rows.begin - image * period, 0);
      const Index bottom = std::min(call.rows.end - image * period, period);
      const Range tiles{top / tile_ * tiles_across_, divide_up(bottom, tile_) * tiles_across_};
      for (Index first = tiles.begin; first < tiles.end; first += batch_) {
        convolve(call, image, {first, std::min(first + batch_, tiles.end)});
      }
    }
  }

 private:
  /// Enough tiles to repay reading the weights, and few enough to stay in the cache.
  static constexpr Index least_tiles = 24;
  static constexpr Index most_tiles = 32;

  /// An odd number of cache lines, so that the planes do not compete for one set of the cache.
  Index plane_size(Index pitch) const {
    return round_up(batch_ * pitch, 2 * floats_per_line) + floats_per_line;
  }

  void convolve(const Call& call, Index image, Range tiles) const {
    const Target inputs{call.scratch, plane_size(input_pitch_)};
    const Target outputs{inputs.row(planes_), plane_size(output_pitch_)};
    for_each_tile_row(tiles, [&](Index y, Index x, Range placed) {
      transform_input(call, image, y,
                      {tile_,
                       placed.size(),
                       geometry_.channels,
                       x - geometry_.across.pad,
                       geometry_.across.input,
                       {inputs.data + placed.begin * input_pitch_, inputs.pitch}});
    });
    for (Index plane = 0; plane < planes_; ++plane) {
      kernels_.multiply({.rows = tiles.size(),
                         .left = {inputs.row(plane), input_pitch_},
                         .weights = packed_.matrix(plane),
                         .weights_end = packed_.matrix(planes_),
                         .panels = packed_.panels,
                         .columns = {0, dims[3]},
                         .output = {outputs.row(plane), output_pitch_}});
    }
    for_each_tile_row(tiles, [&](Index y, Index x, Range placed) {
      transform_output(call, image, y,
                       {tile_,
                        placed.size(),
                        dims[3],
                        x,
                        dims[2],
                        {outputs.data + placed.begin * output_pitch_, outputs.pitch}});
    });
  }

  /// Visits the corner of each row's first tile, and the places of that row's tiles in the batch.
  template <typename Visit>
  void for_each_tile_row(Range tiles, const Visit& visit) const {
    for (Index tile = tiles.begin; tile < tiles.end;) {
      const Index column = tile % tiles_across_;
      const Index count = std::min(tiles_across_ - column, tiles.end - tile);
      const Index place = tile - tiles.begin;
      visit(tile / tiles_across_ * tile_, column * tile_, Range{place, place + count});
      tile += count;
    }
  }

  void transform_input(const Call& call, Index image, Index y, const WinogradTiles& tiles) const {
    const Sweep& down = geometry_.down;
    std::array<const float*, 6> sources{};
    for (Index tap = 0; tap < tile_ + 2; ++tap) {
      const Index source = down.source(y, tap);
      if (down.exists(source)) sources[tap] = call.inputs[0].row(image * down.input + source);
    }
    kernels_.winograd_input(tiles, sources.data());
  }

  void transform_output(const Call& call, Index image, Index y, const WinogradTiles& tiles) const {
    WinogradOutput output{.residual_first = residual_first_, .bias = bias_, .epilogue = epilogue_};
    for (Index line = 0; line < tile_ && y + line < period; ++line) {
      const Index row = image * period + y + line;
      if (!call.rows.contains(row)) continue;
      output.rows[line] = call.output.row(row);
      if (has_residual_) output.residuals[line] = call.inputs[1].row(row);
    }
    kernels_.winograd_output(tiles, output);
  }

  Geometry geometry_;
  Index tile_;
  Index planes_;
  Index tiles_across_;
  Index input_pitch_;
  Index output_pitch_;
  Index batch_ = 0;
};

}  // namespace

StepPointer bind_winograd(const Binding& binding) {
  return std::make_unique<Winograd>(binding, Geometry(binding.node, binding.operands[0]));
}

}  // namespace mortar::fast_cpu
