// 3x3 convolution by Winograd's minimal filtering. A tile's outputs share their rounding errors, so
// one that the kernel finds spoilt by a huge or undefined value is done again directly.

#include <array>

#include "fast_cpu/steps/winograd_filters.hpp"

namespace mortar::fast_cpu {

namespace {

/// Its inputs are the image, the filters and any residual.
class Winograd final : public DirectConvolution {
 public:
  Winograd(const Layer& layer, const Geometry& geometry, const WinogradFilters& filters, Index tile)
      : DirectConvolution(layer, geometry, false),
        filters_(filters),
        tile_(tile),
        planes_(filters.planes()),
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
    own_scratch_ = scratch;
    scratch += planes_ * (plane_pitch(batch_ * input_pitch_) + plane_pitch(batch_ * output_pitch_));
    weight_floats = filters.floats();
    cost += 3.0 * dims[0] * image_tiles * weight_floats;
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    if (input != 0) return input == 1 ? std::nullopt : std::optional(wanted);
    const Index height = dims[1];
    const Index begin = wanted.begin - wanted.begin % height % tile_;
    const Index within = wanted.end % height;
    return geometry_.down.rows_under(
        {begin, wanted.end - within + std::min(round_up(within, tile_), height)});
  }

  void run(const Call& call) const override {
    const Range tiles = tiles_for(call.rows);
    for (Index first = tiles.begin; first < tiles.end; first += batch_) {
      convolve_batch(call, {first, std::min(first + batch_, tiles.end)});
    }
  }

 private:
  /// Enough tiles to repay reading the weights, and few enough to stay in the cache.
  static constexpr Index least_tiles = 24;
  static constexpr Index most_tiles = 32;

  /// Tiles keep their place in the image, so a result does not depend on the rows asked for.
  Range tiles_for(Range wanted) const {
    const auto tile_row = [&](Index row) {
      return row / dims[1] * tiles_down_ + row % dims[1] / tile_;
    };
    return {tile_row(wanted.begin) * tiles_across_, (tile_row(wanted.end - 1) + 1) * tiles_across_};
  }

  void convolve_batch(const Call& call, Range tiles) const {
    const Target inputs{call.scratch + own_scratch_, plane_pitch(batch_ * input_pitch_)};
    const Target outputs{inputs.row(planes_), plane_pitch(batch_ * output_pitch_)};
    for_each_tile_row(tiles, [&](Index image, Index y, Index x, Range placed) {
      transform_input(call, image, y,
                      {tile_,
                       placed.size(),
                       geometry_.channels,
                       x - geometry_.across.pad,
                       geometry_.across.input,
                       {inputs.data + placed.begin * input_pitch_, inputs.pitch}});
    });
    const float* filters = call.inputs[1].data();
    const Panels panels = filters_.panels(0);
    for (Index plane = 0; plane < planes_; ++plane) {
      kernels_.multiply({.rows = tiles.size(),
                         .left = {inputs.row(plane), input_pitch_},
                         .weights = filters + filters_.offset(0, plane),
                         .weights_end = filters + filters_.floats(),
                         .panels = panels,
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
    std::array<bool, most_tiles> is_spoilt;
    WinogradOutput output{.height = std::min(tile_, dims[1] - y),
                          .residual_first = residual_first_,
                          .bias = weights_.bias.data(),
                          .epilogue = epilogue_,
                          .is_spoilt = is_spoilt.data()};
    const Index top = image * dims[1] + y;
    const Range wanted{std::max(top, call.rows.begin),
                       std::min(top + output.height, call.rows.end)};
    for (Index row = wanted.begin; row < wanted.end; ++row) {
      output.rows[row - top] = call.output.row(row);
      if (has_residual_) output.residuals[row - top] = call.inputs.back().row(row);
    }
    kernels_.winograd_output(tiles, output);

    for (Index first = 0, last = 0; first < tiles.count; first = last + 1) {
      for (last = first; last < tiles.count && is_spoilt[last];) ++last;
      const Range xs{tiles.first_x + first * tile_,
                     std::min(tiles.first_x + last * tile_, dims[2])};
      for (Index row = wanted.begin; row < wanted.end && !xs.empty(); ++row)
        convolve(call, row, xs);
    }
  }

  WinogradFilters filters_;
  Index tile_;
  Index planes_;
  Index tiles_down_;
  Index tiles_across_;
  Index input_pitch_;
  Index output_pitch_;
  Index batch_ = 0;
  Index own_scratch_ = 0;  ///< where it starts, after the direct method's
};

/// The side of the output tile, or zero where Winograd loses.
Index tile_for(const Weights& weights, const Geometry& geometry) {
  const Index pairs = weights.inputs * weights.outputs;
  const Index height = geometry.down.output;
  const Index width = geometry.across.output;
  for (const Index tile : {4, 2}) {
    // The weights grow fourfold for the larger tile, and many tiles must share them to repay that.
    // The batch does not count, so that an image's result is the same in any batch.
    const Index tiles = divide_up(height, tile) * divide_up(width, tile);
    const bool repays = tiles >= 24 && pairs <= (tile == 4 ? 192 * 192 : 512 * 512);
    if (repays && std::min(height, width) >= tile + tile / 2) return tile;
  }
  return 0;
}

template <typename Axis>
bool is_plain_three(const Axis& axis) {
  return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
}

}  // namespace

double winograd_share(const Weights& weights, const Windows& windows) {
  const bool applies = is_plain_three(windows.down) && is_plain_three(windows.across) &&
                       weights.groups == 1 && suits_winograd(weights);
  return applies ? 0.5 + 6.0 / std::min(weights.inputs, weights.outputs) : 1;
}

std::optional<Tensor> convolve_tiles(Planner& planner, const Layer& layer, const Tensor& input,
                                     const Geometry& geometry) {
  if (!is_plain_three(geometry.down) || !is_plain_three(geometry.across) ||
      layer.weights.groups != 1 || !suits_winograd(layer.weights, &layer.packed)) {
    return std::nullopt;
  }
  const Index tile = tile_for(layer.weights, geometry);
  if (tile == 0) return std::nullopt;
  const auto filters = WinogradFilters::square(layer, tile);
  return planner.add<Winograd>({input, filters.plan(planner)}, layer, geometry, filters, tile);
}

}  // namespace mortar::fast_cpu
