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
        tiles_down_(divide_up(dims[1], tile_)),
        tiles_across_(divide_up(dims[2], tile_)),
        input_pitch_(round_up(geometry.channels, kernels_.lanes)),
        output_pitch_(round_up(dims[3], kernels_.lanes)) {
    const Index image_tiles = tiles_down_ * tiles_across_;
    if (image_tiles >= least_tiles) {
      period = dims[1];
      band = divide_up(tiles_down_, std::min(image_tiles / least_tiles, tiles_down_)) * tile_;
    } else {
      band = std::clamp<Index>(dims[0], 1, divide_up(least_tiles, image_tiles)) * dims[1];
    }
    const Index band_tiles = tiles_for({0, band}).size();
    batch_ = round_up(divide_up(band_tiles, divide_up(band_tiles, most_tiles)), 2);
    if (batch_ < band_tiles) batch_ = round_up(batch_, 8);
    scratch = planes_ * (plane_size(input_pitch_) + plane_size(output_pitch_));
    cost += 3.0 * dims[0] * image_tiles * weight_floats;
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    if (input != 0) return wanted;
    const Index height = dims[1];
    const Index begin = wanted.begin - wanted.begin % height % tile_;
    const Index within = wanted.end % height;
    return geometry_.down.rows_under(
        {begin, wanted.end - within + std::min(round_up(within, tile_), height)});
  }

  void run(const Call& call) const override {
    const Range tiles = tiles_for(call.rows);
    for (Index first = tiles.begin; first < tiles.end; first += batch_) {
      convolve(call, {first, std::min(first + batch_, tiles.end)});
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

  /// Tiles keep their place in the image, so a result does not depend on the rows asked for.
  Range tiles_for(Range wanted) const {
    const auto tile_row = [&](Index row) {
      return row / dims[1] * tiles_down_ + row % dims[1] / tile_;
    };
    return {tile_row(wanted.begin) * tiles_across_, (tile_row(wanted.end - 1) + 1) * tiles_across_};
  }

  void convolve(const Call& call, Range tiles) const {
    const Target inputs{call.scratch, plane_size(input_pitch_)};
    const Target outputs{inputs.row(planes_), plane_size(output_pitch_)};
    for_each_tile_row(tiles, [&](Index image, Index y, Index x, Range placed) {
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
    for_each_tile_row(tiles, [&](Index image, Index y, Index x, Range placed) {
      transform_output(call, image, y,
                       {tile_,
                        placed.size(),
                        dims[3],
                        x,
                        dims[2],
                        {outputs.data + placed.begin * output_pitch_, outputs.pitch}});
    });
  }

  /// Visits each row of tiles: its image, its corner, and the places of its tiles in the batch.
  template <typename Visit>
  void for_each_tile_row(Range tiles, const Visit& visit) const {
    for (Index tile = tiles.begin; tile < tiles.end;) {
      const Index column = tile % tiles_across_;
      const Index count = std::min(tiles_across_ - column, tiles.end - tile);
      const Index place = tile - tiles.begin;
      const Index row = tile / tiles_across_;
      visit(row / tiles_down_, row % tiles_down_ * tile_, column * tile_,
            Range{place, place + count});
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
    for (Index line = 0; line < tile_ && y + line < dims[1]; ++line) {
      const Index row = image * dims[1] + y + line;
      if (!call.rows.contains(row)) continue;
      output.rows[line] = call.output.row(row);
      if (has_residual_) output.residuals[line] = call.inputs[1].row(row);
    }
    kernels_.winograd_output(tiles, output);
  }

  Geometry geometry_;
  Index tile_;
  Index planes_;
  Index tiles_down_;
  Index tiles_across_;
  Index input_pitch_;
  Index output_pitch_;
  Index batch_ = 0;
};

}  // namespace

StepPointer bind_winograd(const Binding& binding) {
  const Geometry geometry(binding.node, binding.operands[0]);
  const PackedWeights* direct = binding.packed.for_thin_images.get();
  if (direct != nullptr && is_thin(geometry.down.output, geometry.across.output)) {
    return bind_direct_convolution({binding.node, *direct, binding.kernels, binding.operands});
  }
  return std::make_unique<Winograd>(binding, geometry);
}

}  // namespace mortar::fast_cpu
