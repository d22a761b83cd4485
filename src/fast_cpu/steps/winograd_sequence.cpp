// Convolution along a sequence by Winograd's minimal filtering, with any taps, dilation and groups.
// A tile is four outputs that lie one dilation apart. A long filter is cut into segments of four
// taps, so that each segment reads the transformed inputs of a later tile.

#include <array>

#include "fast_cpu/steps/winograd_filters.hpp"

namespace mortar::fast_cpu {

namespace {

/// A strided filter is the sum of one unstrided filter for each phase of the input.
Index segment_taps(Index size, Index stride) {
  const Index taps = divide_up(size, stride);
  return taps <= 5 ? taps : sequence_tile;
}

/// A short sequence uses each filter for one band, which therefore makes the filters as it goes.
bool is_short(const Geometry& geometry) {
  constexpr Index most_outputs = 16 * whole_tiles;
  return geometry.batch * geometry.down.output <= most_outputs;
}

/// Its inputs are the sequence, the filters unless it is short, and any residual.
class SequenceWinograd final : public DirectConvolution {
 public:
  SequenceWinograd(const Layer& layer, const Geometry& geometry, const WinogradFilters& filters)
      : DirectConvolution(layer, geometry, false),
        filters_(filters),
        along_(geometry.down),
        is_short_(is_short(geometry)),
        taps_(segment_taps(along_.size, along_.stride)),
        cycle_(sequence_tile * along_.dilation),
        later_cycles_((filters.segments(0) - 1) / along_.stride),
        input_pitch_(round_up(geometry.channels, kernels_.lanes)),
        output_pitch_(round_up(channels_, kernels_.lanes)) {
    weight_floats = filters.floats();
    const bool stays = bytes_of(Type::float32, weight_floats) <= caches().second / 4;
    const Index wanted_cycles = divide_up((stays ? 1 : 2) * whole_tiles, along_.dilation);
    const Index cycles = divide_up(along_.output, cycle_);
    period = along_.output;
    band = (is_short_ || cycles < 2 * wanted_cycles ? cycles : wanted_cycles) * cycle_;
    tiles_ = band / sequence_tile;
    cost += 2.0 * dims[0] * cycles * along_.dilation * weight_floats;

    // Few bands cannot keep the threads busy, so they are shared out by panels as well.
    const Panels& panels = packed_.panels;
    const Index units = weights_.groups > 1 ? 1 : divide_up(panels.columns, panels.width);
    streams = !is_short_;
    parts = is_short_
                ? units
                : std::clamp<Index>(8 / std::max<Index>(band_count(), 1), 1, divide_up(units, 2));
    columns_per_part_ = divide_up(divide_up(panels.columns, panels.width), parts) * panels.width;
    parts = divide_up(panels.columns, columns_per_part_);

    const Index pointers = filters.segments(0) * tiles_ + reach(band / cycle_) + 2 * band;
    tables_ = scratch;
    planes_ = tables_ + round_up(pointers * floats_per_pointer + tiles_, floats_per_line);
    scratch = planes_ + filters.planes() * (input_plane() + plane_pitch(tiles_ * output_pitch_));
    if (is_short_) scratch += filters.planes() * filters.panel_pitch();
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    if (is_short_) return std::nullopt;
    if (input != 0) return input == 1 ? std::nullopt : std::optional(wanted);
    const auto input_row = [&](Index row, Index beyond) {
      const Index start = along_.source(row % along_.output / cycle_ * cycle_, 0);
      return row / along_.output * along_.input +
             std::clamp<Index>(start + beyond, 0, along_.input - 1);
    };
    return Range{input_row(wanted.begin, 0), input_row(wanted.end - 1, reach(1) - 1) + 1};
  }

  void run(const Call& call) const override {
    for_each_member(call.rows, along_.output, [&](Index member, Range wanted) {
      // Tiles keep their place in the sequence, so a result does not depend on the rows asked for.
      for (Index first = wanted.begin / cycle_ * cycle_; first < wanted.end; first += band) {
        convolve_band(call, member, first,
                      {std::max(first, wanted.begin), std::min(first + band, wanted.end)});
      }
    });
  }

 private:
  /// The input positions that so many cycles read.
  Index reach(Index cycles) const {
    return ((cycles + later_cycles_) * cycle_ + (taps_ - 1) * along_.dilation) * along_.stride;
  }

  Index input_plane() const {
    return plane_pitch((tiles_ + later_cycles_ * along_.dilation) * along_.stride * input_pitch_);
  }

  void convolve_band(const Call& call, Index member, Index first, Range wanted) const {
    const Index cycles = divide_up(wanted.end - first, cycle_);
    const Index tiles = cycles * along_.dilation;
    const Target inputs{call.scratch + planes_, input_plane()};
    const Target outputs{inputs.row(filters_.planes()), plane_pitch(tiles_ * output_pitch_)};
    auto* sources = reinterpret_cast<const float**>(call.scratch + tables_);
    // The parts of a short sequence's one band share its inputs.
    if (!is_short_ || std::exchange(call.memo, member) != member) {
      list_padded_rows(call.inputs[0], member * along_.input, along_.input, along_.source(first, 0),
                       1, reach(cycles), packed_.zeros.data(), sources);
      kernels_.sequence_input({taps_, cycles + later_cycles_, along_.dilation, along_.stride,
                               geometry_.channels, input_pitch_, inputs},
                              sources);
    }

    const float** runs = sources + reach(cycles);
    for (Index segment = 0; segment < filters_.segments(0); ++segment) {
      const Index later = segment / along_.stride * along_.dilation;
      for (Index tile = 0; tile < tiles; ++tile) {
        runs[segment * tiles + tile] =
            inputs.data + ((tile + later) * along_.stride + segment % along_.stride) * input_pitch_;
      }
    }
    const Range columns = product_for(call, call.rows.begin, {}, 0).columns;
    multiply(call, runs, tiles, columns, inputs, outputs);
    const Range channels = weights_.groups > 1 ? Range{0, channels_} : columns;
    finish(call, member, first, wanted,
           {taps_,
            cycles,
            along_.dilation,
            1,
            channels.size(),
            output_pitch_,
            {outputs.data + channels.begin, outputs.pitch}},
           channels.begin, runs + filters_.segments(0) * tiles);
  }

  void multiply(const Call& call, const float* const* runs, Index tiles, Range columns,
                Target inputs, Target outputs) const {
    for (Index group = 0; group < weights_.groups; ++group) {
      const auto product_in = [&](Index plane) {
        return Product{
            .rows = tiles,
            .runs = runs,
            .taps = filters_.segments(plane),
            .run_offset = plane * inputs.pitch + group * weights_.inputs,
            .panels = filters_.panels(plane),
            .columns = columns,
            .output = {outputs.row(plane) + group * packed_.panels.columns, output_pitch_}};
      };
      for (Index plane = 0; !is_short_ && plane < filters_.planes(); ++plane) {
        const float* filters = call.inputs[1].data();
        Product product = product_in(plane);
        product.weights = filters + filters_.offset(group, plane);
        product.ahead = {filters + filters_.offset(group, plane + 1), filters + filters_.floats()};
        kernels_.multiply(product);
      }
      for (Index column = columns.begin; is_short_ && column < columns.end;
           column += packed_.panels.width) {
        const Target filters{outputs.row(filters_.planes()), filters_.panel_pitch()};
        filters_.make_panel(group, column, filters.data);
        for (Index plane = 0; plane < filters_.planes(); ++plane) {
          Product product = product_in(plane);
          product.weights = filters.row(plane);
          product.panels = product.panels.at(column);
          product.ahead = next_filters(group, column, plane * product.panels.size);
          product.columns = {0, product.panels.columns};
          product.output.data += column;
          kernels_.multiply(product);
        }
      }
    }
  }

  /// The packed filters after a panel's, from `skipped` floats on, as far as another panel's go.
  std::span<const float> next_filters(Index group, Index column, Index skipped) const {
    const Index size = packed_.panels.at(column).size;
    const Index start = group * packed_.matrix_pitch + column * packed_.panels.depth + size;
    const Index end = std::min(start + size, packed_.floats());
    return {packed_.matrix(0) + std::min(start + skipped, end), packed_.matrix(0) + end};
  }

  void finish(const Call& call, Index member, Index first, Range wanted, const SequenceTiles& tiles,
              Index channel, const float** table) const {
    const Index top = member * along_.output;
    const float** residuals = table;
    auto** rows = const_cast<float**>(table + band);
    auto* is_spoilt = reinterpret_cast<bool*>(rows + band);
    const Range placed{wanted.begin - first, wanted.end - first};
    call.output.list_rows(top + wanted.begin, 1, wanted.size(), rows + placed.begin);
    if (has_residual_) {
      call.inputs.back().list_rows(top + wanted.begin, 1, wanted.size(), residuals + placed.begin);
    }
    kernels_.sequence_output(tiles, {.rows = rows,
                                     .residuals = has_residual_ ? residuals : nullptr,
                                     .wanted = placed,
                                     .length = along_.output - first,
                                     .first_channel = channel,
                                     .residual_first = residual_first_,
                                     .bias = weights_.bias.data(),
                                     .epilogue = epilogue_,
                                     .is_spoilt = is_spoilt});

    const auto needs_redoing = [&](Index cycle) {
      const bool* flags = is_spoilt + cycle * along_.dilation;
      return std::count(flags, flags + along_.dilation, true) > 0;
    };
    for (Index begin = 0, end = 0; begin < tiles.cycles; begin = end + 1) {
      for (end = begin; end < tiles.cycles && needs_redoing(end);) ++end;
      Call again = call;
      again.rows = {top + std::max(first + begin * cycle_, wanted.begin),
                    top + std::min(first + end * cycle_, wanted.end)};
      DirectConvolution::run(again);
    }
  }

  WinogradFilters filters_;
  Sweep along_;
  bool is_short_;
  Index taps_;
  Index cycle_;         ///< outputs, which one tile for each step of the dilation cover
  Index later_cycles_;  ///< that the last segment reads ahead
  Index input_pitch_;
  Index output_pitch_;
  Index tiles_ = 0;  ///< in a band
  // Offsets in the scratch, after the direct method's.
  Index tables_ = 0;
  Index planes_ = 0;
};

}  // namespace

double sequence_winograd_share(const Weights& weights, const Window& window) {
  const Index taps = segment_taps(window.size, window.stride);
  constexpr Index widest_dilation = 64;
  if (!suits_winograd(weights) || taps < 2 || window.dilation > widest_dilation ||
      (window.stride > 1 && window.dilation > 1)) {
    return 1;
  }
  const double planes = sequence_tile + taps - 1;
  const double segments = divide_up(divide_up(window.size, window.stride), taps) * window.stride;
  // Each transformed value is stored and loaded, which costs as much as several products.
  const double transforms =
      8.0 * window.stride * weights.groups / weights.outputs + 8.0 / weights.inputs;
  const double skipped = window.size % (taps * window.stride) != 0 ? 1 : 0;
  return std::min((planes * (segments + transforms) - skipped) / (sequence_tile * window.size),
                  1.0);
}

std::optional<Tensor> convolve_sequence_tiles(Planner& planner, const Layer& layer,
                                              const Tensor& input, const Geometry& geometry) {
  const Sweep& along = geometry.down;
  if (!geometry.across.is_single() || !suits_winograd(layer.weights, &layer.packed))
    return std::nullopt;
  const double share =
      sequence_winograd_share(layer.weights, {along.size, along.stride, along.dilation});
  // Transforming the filters takes about as long as using them for so many outputs.
  constexpr Index outputs_to_repay = 80;
  const Index outputs = round_up(along.output, sequence_tile * along.dilation) + outputs_to_repay;
  if (share * outputs > 0.9 * along.output) return std::nullopt;
  const auto filters = WinogradFilters::linear(layer, along.size, along.stride,
                                               segment_taps(along.size, along.stride));
  Tensors inputs{input};
  if (!is_short(geometry)) inputs.push_back(filters.plan(planner));
  return planner.add<SequenceWinograd>(inputs, layer, geometry, filters);
}

}  // namespace mortar::fast_cpu
