// Products and convolutions of a model's own bytes.

#include "fast_cpu/kernels/short_runs.hpp"
#include "fast_cpu/steps/strip_product.hpp"
#include "fast_cpu/steps/window_rows.hpp"

namespace mortar::fast_cpu {

namespace {

/// Its own inputs are the bytes, their zero point, and their scale if the result is floats.
class IntegerProduct final : public StripProduct {
 public:
  IntegerProduct(const StripLayer& layer, const ByteStrips& weights, const Tensors& inputs,
                 const Geometry* geometry)
      : StripProduct(layer, inputs[0], geometry, std::ssize(inputs),
                     inputs.size() > 2 ? Type::float32 : Type::int32),
        weights_(weights),
        has_scale_(inputs.size() > 2),
        flip_(inputs[0].type == Type::int8 ? 0x80 : 0),
        channels_(inputs[0].dims.back() / strips_.groups),
        depth_(channels_ * (geometry != nullptr ? geometry->down.size * geometry->across.size : 1)),
        pitch_(row_pitch_for(strips_.depth)) {
    plan_work(kernels_.dots->cost, pitch_ + sizeof(std::int32_t) + sizeof(float),
              kernels_.dots->runs != nullptr ? initial_tile_bytes(strips_.depth) : 0);
  }

 private:
  /// As an unsigned byte's.
  std::uint8_t zero_point(const Call& call) const {
    return *call.inputs[1].data<std::uint8_t>() ^ flip_;
  }

  bool reads_in_place(const Piece& piece) const {
    return !geometry_ && flip_ == 0 && depth_ == strips_.depth &&
           piece.pixels.size() % kernels_.dots->row_unit == 0;
  }

  Strided<const std::uint8_t> in_input(const Call& call, const Piece& piece) const {
    return {call.inputs[0].row<std::uint8_t>(piece.row) + piece.pixels.begin * depth_, depth_};
  }

  Strided<const std::uint8_t> left(const Call& call, const Piece& piece) const {
    if (reads_in_place(piece)) return in_input(call, piece);
    return {own_scratch(call), pitch_};
  }

  std::int32_t* row_totals(const Call& call) const {
    return own_scratch<std::int32_t>(call, most_pixels_ * pitch_);
  }

  float* run_lengths(const Call& call) const {
    return reinterpret_cast<float*>(row_totals(call) + most_pixels_);
  }

  std::byte* initial_sums(const Call& call) const {
    return reinterpret_cast<std::byte*>(run_lengths(call) + most_pixels_);
  }

  Index first_strip(const Piece& piece, const Tile& tile) const {
    return piece.group * strips_.count() + tile.column / strip_columns;
  }

  /// No pair of products may saturate. With a zero point of 0, the bound on a run covers that too.
  bool tries_runs(const Call& call, const Piece& piece) const {
    return kernels_.dots->runs != nullptr && piece.pixels.size() >= fewest_rows_in_runs &&
           (weights_.short_sums.lines_at_once > 0 || zero_point(call) == 0);
  }

  /// The scales are the model's, so whether runs fit 16 bits depends on the values.
  bool sums_in_runs(const Call& call, const Piece& piece, const Tile& tile, Index pixel) const {
    if (!tries_runs(call, piece)) return false;
    const std::span rows(run_lengths(call) + pixel,
                         std::min(tile_rows_, piece.pixels.size() - pixel));
    const std::span strips(&weights_.run_lengths[first_strip(piece, tile)], tile.strips);
    return runs_fit(std::ranges::max(rows), std::ranges::max(strips));
  }

  void prepare(const Call& call, const Piece& piece) const override {
    const QuantisedKernels& kernels = *kernels_.quantised;
    const Strided<std::uint8_t> copy{own_scratch(call), pitch_};
    if (geometry_) {
      const WindowRows windows{kernels,
                               *geometry_,
                               call.inputs[0],
                               geometry_->channels,
                               {piece.group * channels_, (piece.group + 1) * channels_},
                               flip_,
                               zero_point(call)};
      windows.gather(piece.row, piece.pixels, copy);
    } else if (!reads_in_place(piece)) {
      kernels.copy_bytes(in_input(call, piece), copy, piece.pixels.size(), depth_, flip_);
    }
    if (!weights_.zero_points.empty()) {
      kernels.total_rows(left(call, piece), row_totals(call), piece.pixels.size(), depth_);
    }
    if (tries_runs(call, piece)) {
      kernels_.dots->runs->measure_rows(left(call, piece), zero_point(call), run_lengths(call),
                                        piece.pixels.size(), depth_);
    }
  }

  void begin_columns(const Call& call, const Piece& piece, const Tile& tile,
                     ColumnTerms& terms) const override {
    const Index listed = strips_.listed(piece.group, tile.column);
    // Unsigned, since ONNX lets the sums wrap around.
    const std::uint32_t zero = zero_point(call);
    const auto taken = static_cast<std::uint32_t>(kernels_.dots->left_offset);
    const float scale = has_scale_ ? *call.inputs[2].data() : 1;
    for (Index at = 0; at < panel_; ++at) {
      terms.offsets[at] = static_cast<std::int32_t>(taken * weights_.sums[listed + at] -
                                                    zero * weights_.totals[listed + at]);
      terms.scales[at] *= scale;
    }
    for (Index pixel = 0; pixel < piece.pixels.size(); pixel += tile_rows_) {
      if (!sums_in_runs(call, piece, tile, pixel)) continue;
      return kernels_.dots->runs->find_initial_sums(strips_.at(piece.group, tile.column),
                                                    tile.strips, strips_.depth, zero_point(call),
                                                    initial_sums(call));
    }
  }

  void sum(const Call& call, const Piece& piece, const Tile& tile,
           Finishing& finishing) const override {
    const auto all = left(call, piece);
    const bool in_runs = sums_in_runs(call, piece, tile, tile.pixels.begin);
    kernels_.dots->sum_bytes({.rows = tile.pixels.size(),
                              .strips = tile.strips,
                              .depth = strips_.depth,
                              .left = {all.row(tile.pixels.begin), all.pitch},
                              .weights = strips_.at(piece.group, tile.column),
                              .short_lines = weights_.short_sums.lines_at_once,
                              .excess = weights_.short_sums.from(first_strip(piece, tile)),
                              .initial_sums = in_runs ? initial_sums(call) : nullptr,
                              .ahead = tile.ahead,
                              .sums = finishing.sums});
    if (weights_.zero_points.empty()) return;
    finishing.row_totals = row_totals(call) + tile.pixels.begin;
    finishing.zero_points = &weights_.zero_points[strips_.listed(piece.group, tile.column)];
  }

  const ByteStrips& weights_;
  bool has_scale_;
  std::uint8_t flip_;
  Index channels_;  ///< of the input, in one group
  Index depth_;     ///< without padding
  Index pitch_;
};

class IntegerMethod final : public Method {
 public:
  Rates rates() const override {
    return {costs::runtime_integer_product, costs::integer_product, costs::weight_fetch / 4,
            costs::weight_fetch / 4};
  }

  void pack(WeightStore& store, const Weights& weights, Index taps) override {
    strips_ = pack_bytes(store, weights, taps);
    Weights scaled = weights;
    scaled.scales.resize(weights.outputs, 1);
    for (Index output = 0; output < weights.outputs; ++output) {
      scaled.scales[output] *= weights.constant->quantised->scale(output);
    }
    terms_ = {scaled, *strips_};
  }

  Tensor multiply(Planner& planner, const Tensor& x, const Geometry* geometry,
                  std::span<const Tensor> others) const override {
    Tensors inputs{x};
    for (const Tensor& other : others) {
      if (other.count() != 1) {
        throw ShapeError("expected a single scale and zero point for its input, got " +
                         to_string(other.dims));
      }
      inputs.push_back(other);
    }
    return planner.add<IntegerProduct>(inputs, StripLayer{planner.kernels(), *strips_, terms_},
                                       *strips_, inputs, geometry);
  }

 private:
  std::shared_ptr<const ByteStrips> strips_;
  OutputTerms terms_;
};

}  // namespace

std::shared_ptr<Method> integer_method() { return std::make_shared<IntegerMethod>(); }

}  // namespace mortar::fast_cpu
