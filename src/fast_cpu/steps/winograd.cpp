// 3x3 convolution by Winograd's minimal filtering. A tile's outputs share their rounding errors, so
// one that the kernel finds spoilt by a huge or undefined value is done again directly.

#include <array>

#include "fast_cpu/steps/winograd_filters.hpp"

namespace mortar::fast_cpu {

namespace {

/// What both forms share: the tiles, and the transforms of the input and the output.
class Tiled : public DirectConvolution {
 public:
  /// A batch has enough tiles to repay reading the filters, and few enough to stay in the cache.
  Tiled(const Layer& layer, const Geometry& geometry, Index tile, Range batch_sizes)
      : DirectConvolution(layer, geometry, false),
        tile_(tile),
        planes_((tile + 2) * (tile + 2)),
        input_pitch_(round_up(geometry.channels, kernels_.lanes)),
        tiles_down_(divide_up(dims[1], tile_)),
        tiles_across_(divide_up(dims[2], tile_)),
        own_scratch_(scratch) {
    const Index image_tiles = tiles_down_ * tiles_across_;
    const Index least = batch_sizes.begin;
    if (image_tiles >= least) {
      period = dims[1];
      band = divide_up(tiles_down_, std::min(image_tiles / least, tiles_down_)) * tile_;
    } else {
      band = std::clamp<Index>(dims[0], 1, divide_up(least, image_tiles)) * dims[1];
    }
    const Index band_tiles = tiles_for({0, band}).size();
    batch_ = round_up(divide_up(band_tiles, divide_up(band_tiles, batch_sizes.end)), 2);
    if (batch_ < band_tiles) batch_ = round_up(batch_, 8);
    scratch += planes_ * plane_pitch(batch_ * input_pitch_);
    cost += 3.0 * dims[0] * image_tiles * planes_ * weights_.inputs * weights_.outputs;
  }

  void run(const Call& call) const final {
    const Range tiles = tiles_for(call.rows);
    const Target inputs{call.scratch + own_scratch_, plane_pitch(batch_ * input_pitch_)};
    for (Index first = tiles.begin; first < tiles.end; first += batch_) {
      convolve_batch(call, {first, std::min(first + batch_, tiles.end)}, inputs);
    }
  }

 protected:
  static constexpr Index largest_batch = 64;

  /// The scratch after `inputs` is free.
  virtual void convolve_batch(const Call& call, Range tiles, Target inputs) const = 0;

  void transform_inputs(const Call& call, Range tiles, Target planes) const {
    for_each_tile_row(tiles, [&](Index image, Index y, Index x, Range placed) {
      transform_input(call, image, y,
                      {tile_,
                       placed.size(),
                       geometry_.channels,
                       x - geometry_.across.pad,
                       geometry_.across.input,
                       {planes.data + placed.begin * input_pitch_, planes.pitch}});
    });
  }

  /// The planes hold only these `channels`.
  void transform_outputs(const Call& call, Range tiles, Range channels, Target planes) const {
    const Index pitch = round_up(channels.size(), kernels_.lanes);
    for_each_tile_row(tiles, [&](Index image, Index y, Index x, Range placed) {
      transform_output(call, image, y, channels.begin,
                       {tile_,
                        placed.size(),
                        channels.size(),
                        x,
                        dims[2],
                        {planes.data + placed.begin * pitch, planes.pitch}});
    });
  }

  Index tile_;
  Index planes_;
  Index input_pitch_;
  Index batch_ = 0;

 private:
  /// Tiles keep their place in the image, so a result does not depend on the rows asked for.
  Range tiles_for(Range wanted) const {
    const auto tile_row = [&](Index row) {
      return row / dims[1] * tiles_down_ + row % dims[1] / tile_;
    };
    return {tile_row(wanted.begin) * tiles_across_, (tile_row(wanted.end - 1) + 1) * tiles_across_};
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

  void transform_output(const Call& call, Index image, Index y, Index channel,
                        const WinogradTiles& tiles) const {
    std::array<bool, largest_batch> is_spoilt;
    WinogradOutput output{.pitch = channels_,
                          .height = std::min(tile_, dims[1] - y),
                          .residual_first = residual_first_,
                          .bias = weights_.bias.data() + channel,
                          .epilogue = epilogue_,
                          .is_spoilt = is_spoilt.data()};
    const Index top = image * dims[1] + y;
    const Range wanted{std::max(top, call.rows.begin),
                       std::min(top + output.height, call.rows.end)};
    for (Index row = wanted.begin; row < wanted.end; ++row) {
      output.rows[row - top] = call.output.row(row) + channel;
      if (has_residual_) output.residuals[row - top] = call.inputs.back().row(row) + channel;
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

  Index tiles_down_;
  Index tiles_across_;
  Index own_scratch_;  ///< where it starts, after the direct method's
};

/// For filters that fit the cache once transformed. They are its second input.
class NarrowWinograd final : public Tiled {
 public:
  NarrowWinograd(const Layer& layer, const Geometry& geometry, const WinogradFilters& filters,
                 Index tile)
      : Tiled(layer, geometry, tile, {whole_tiles, 32}),
        filters_(filters),
        output_pitch_(round_up(channels_, kernels_.lanes)) {
    scratch += planes_ * plane_pitch(batch_ * output_pitch_);
    weight_floats = filters.floats();
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    if (input != 0) return input == 1 ? std::nullopt : std::optional(wanted);
    const Index height = dims[1];
    const Index begin = wanted.begin - wanted.begin % height % tile_;
    const Index within = wanted.end % height;
    return geometry_.down.rows_under(
        {begin, wanted.end - within + std::min(round_up(within, tile_), height)});
  }

 private:
  void convolve_batch(const Call& call, Range tiles, Target inputs) const override {
    transform_inputs(call, tiles, inputs);
    const Target outputs{inputs.row(planes_), plane_pitch(batch_ * output_pitch_)};
    const float* filters = call.inputs[1].data();
    const Panels panels = filters_.panels(0);
    for (Index plane = 0; plane < planes_; ++plane) {
      kernels_.multiply(
          {.rows = tiles.size(),
           .left = {inputs.row(plane), input_pitch_},
           .weights = filters + filters_.offset(0, plane),
           .ahead = {filters + filters_.offset(0, plane + 1), filters + filters_.floats()},
           .panels = panels,
           .columns = {0, channels_},
           .output = {outputs.row(plane), output_pitch_}});
    }
    transform_outputs(call, tiles, {0, channels_}, outputs);
  }

  WinogradFilters filters_;
  Index output_pitch_;
};

/// Transforms its filters as it goes, a piece of a panel at a time, so they never leave the cache.
/// Each part is one panel.
class WideWinograd final : public Tiled {
 public:
  WideWinograd(const Layer& layer, const Geometry& geometry, Index tile)
      : Tiled(layer, geometry, tile, {2 * whole_tiles, largest_batch}),
        width_(packed_.panels.width) {
    streams = false;
    columns_per_part_ = width_;
    parts = divide_up(channels_, width_);
    const Index deepest = caches().second * 3 / 5 / bytes_of(Type::float32, planes_ * width_);
    depth_ = round_up(divide_up(weights_.inputs, divide_up(weights_.inputs, deepest)), 2);
    scratch += planes_ * (plane_pitch(batch_ * width_) + plane_pitch(depth_ * width_));
  }

  std::optional<Range> input_rows(Index /*input*/, Range /*wanted*/) const override { return {}; }

 private:
  void convolve_batch(const Call& call, Range tiles, Target inputs) const override {
    if (std::exchange(call.memo, tiles.begin) != tiles.begin) transform_inputs(call, tiles, inputs);
    const Target outputs{inputs.row(planes_), plane_pitch(batch_ * width_)};
    const Target filters{outputs.row(planes_), plane_pitch(depth_ * width_)};
    const Index column = call.part * width_;
    Panels panel = packed_.panels.at(column);
    const Index pitch = round_up(panel.columns, kernels_.lanes);
    const Index packed_width = panel.size / panel.depth;
    const Source taps{packed_.matrix(0) + column * panel.depth, weights_.inputs * packed_width};
    for (Index first = 0; first < weights_.inputs; first += depth_) {
      panel.depth = std::min(depth_, weights_.inputs - first);
      panel.size = panel.depth * packed_width;
      const Source piece{taps.data + first * packed_width, taps.pitch};
      transform_filters(piece, filters, panel.size);
      // After a panel's last piece comes the next panel's first.
      const Index next =
          first + panel.depth < weights_.inputs ? panel.size : 8 * taps.pitch + panel.size;
      for (Index plane = 0; plane < planes_; ++plane) {
        kernels_.multiply(
            {.rows = tiles.size(),
             .left = {inputs.row(plane) + first, input_pitch_},
             .weights = filters.row(plane),
             .ahead = share_to_fetch(piece.data - packed_.matrix(0) + next, taps.pitch, plane),
             .panels = panel,
             .columns = {0, panel.columns},
             .residual = {first > 0 ? outputs.row(plane) : nullptr, pitch},
             .output = {outputs.row(plane), pitch}});
      }
    }
    transform_outputs(call, tiles, {column, column + panel.columns}, outputs);
  }

  void transform_filters(Source taps, Target planes, Index size) const {
    std::array<const float*, 9> sources{};
    std::array<float*, 36> targets{};
    for (Index tap = 0; tap < 9; ++tap) sources[tap] = taps.row(tap);
    for (Index plane = 0; plane < planes_; ++plane) targets[plane] = planes.row(plane);
    kernels_.winograd_filters({tile_, 3, true}, sources.data(), targets.data(), size);
  }

  /// Each plane's product fetches some of the nine taps of the piece at `offset`.
  std::span<const float> share_to_fetch(Index offset, Index tap_pitch, Index plane) const {
    const Index shares = planes_ / 9;
    const Index size = depth_ * width_ / shares;
    const Index start = offset + plane / shares * tap_pitch + plane % shares * size;
    if (plane / shares >= 9 || start + size > packed_.floats()) return {};
    return {packed_.matrix(0) + start, static_cast<std::size_t>(size)};
  }

  Index width_;
  Index depth_ = 0;  ///< of a piece
};

bool is_wide(const Weights& weights) {
  constexpr Index most_planes = 36;
  return bytes_of(Type::float32, most_planes * weights.inputs * weights.outputs) >
         3 * caches().second;
}

/// The side of the output tile, or zero where Winograd loses. The batch does not count, so that an
/// image's result is the same in any batch.
Index tile_for(const Weights& weights, const Geometry& geometry) {
  const Index height = geometry.down.output;
  const Index width = geometry.across.output;
  // In products for each pair of channels. A filter's transform takes as long as a few tiles.
  const double tile_cost = 1 + 16.0 / weights.inputs + 16.0 / weights.outputs;
  constexpr double filter_cost = 7;
  double best = 0.9 * 9 * height * width;
  Index chosen = 0;
  for (const Index tile : {2, 4}) {
    const double tiles = divide_up(height, tile) * divide_up(width, tile);
    const double time = (tile + 2) * (tile + 2) * (tiles * tile_cost + filter_cost);
    if (time < best) std::tie(best, chosen) = std::pair(time, tile);
  }
  return chosen;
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
  if (is_wide(layer.weights)) return planner.add<WideWinograd>({input}, layer, geometry, tile);
  const auto filters = WinogradFilters::square(layer, tile);
  return planner.add<NarrowWinograd>({input, filters.plan(planner)}, layer, geometry, filters,
                                     tile);
}

}  // namespace mortar::fast_cpu
