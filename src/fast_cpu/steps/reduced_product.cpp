// Products and convolutions of a float32 model at the precisions bf16 and int8.

#include "fast_cpu/kernels/short_runs.hpp"
#include "fast_cpu/steps/reduced_strips.hpp"
#include "fast_cpu/steps/strip_product.hpp"
#include "fast_cpu/steps/window_rows.hpp"

namespace mortar::fast_cpu {

namespace {

bool uses_runs(const DotKernels& dots, Precision precision) {
  return precision == Precision::int8 && dots.runs != nullptr;
}

double cost_of(const DotKernels& dots, Precision precision) {
  return uses_runs(dots, precision) ? dots.runs->cost : dots.cost;
}

/// Narrows each output pixel's own row of floats, so no pixel's answer depends on another's.
class Narrowing : public StripProduct {
 protected:
  Narrowing(const StripLayer& layer, const Tensor& x, const Geometry* geometry, Precision precision)
      : StripProduct(layer, x, geometry, 1, Type::float32),
        channels_(x.dims.back() / strips_.groups),
        depth_(channels_ * (geometry != nullptr ? geometry->down.size * geometry->across.size : 1)),
        pitch_(row_pitch_for(strips_.depth)),
        at_once_(std::clamp<Index>(caches().first / 2 / bytes_of(Type::float32, depth_), 2, 32)) {
    const DotKernels& dots = *kernels_.dots;
    plan_work(cost_of(dots, precision), pitch_ + sizeof(float),
              std::max(bytes_of(Type::float32, at_once_ * depth_),
                       uses_runs(dots, precision) ? initial_tile_bytes(strips_.depth) : 0));
  }

  Strided<std::uint8_t> left(const Call& call, Index row) const {
    return {own_scratch(call, row * pitch_), pitch_};
  }
  float* row_scales(const Call& call) const {
    return own_scratch<float>(call, most_pixels_ * pitch_);
  }
  Target spare_rows(const Call& call) const { return {row_scales(call) + most_pixels_, depth_}; }

  Dots dots_for(const Call& call, const Piece& piece, const Tile& tile, void* sums) const {
    return {.rows = tile.pixels.size(),
            .strips = tile.strips,
            .depth = strips_.depth,
            .left = {left(call, tile.pixels.begin).data, pitch_},
            .weights = strips_.at(piece.group, tile.column),
            .short_lines = 1,
            .ahead = tile.ahead,
            .sums = sums};
  }

  /// `rows` count from the piece's first.
  virtual void narrow(const Call& call, Source floats, Range rows) const = 0;

  Index channels_;  ///< of the input, in one group
  Index depth_;     ///< in elements

 private:
  void prepare(const Call& call, const Piece& piece) const final {
    constexpr Index size = sizeof(float);
    for (Index first = piece.pixels.begin; first < piece.pixels.end; first += at_once_) {
      const Range some{first, std::min(first + at_once_, piece.pixels.end)};
      Source floats{spare_rows(call).data, depth_};
      if (geometry_) {
        const WindowRows windows{
            *kernels_.quantised,
            *geometry_,
            call.inputs[0],
            geometry_->channels * size,
            {piece.group * channels_ * size, (piece.group + 1) * channels_ * size}};
        windows.gather(piece.row, some,
                       {reinterpret_cast<std::uint8_t*>(spare_rows(call).data), depth_ * size});
      } else {
        floats.data = call.inputs[0].row(piece.row) + first * depth_;
      }
      narrow(call, floats, {first - piece.pixels.begin, some.end - piece.pixels.begin});
    }
  }

  Index pitch_;
  Index at_once_;  ///< rows of floats, which stay in the first cache
};

class BfloatProduct final : public Narrowing {
 public:
  BfloatProduct(const StripLayer& layer, const Tensor& x, const Geometry* geometry)
      : Narrowing(layer, x, geometry, Precision::bf16) {}

 private:
  void narrow(const Call& call, Source floats, Range rows) const override {
    kernels_.dots->to_bfloats(floats, left(call, rows.begin), rows.size(), depth_, strips_.depth);
  }

  void sum(const Call& call, const Piece& piece, const Tile& tile,
           Finishing& finishing) const override {
    finishing.sum_type = Type::float32;
    kernels_.dots->sum_bfloats(dots_for(call, piece, tile, finishing.sums));
  }
};

/// With a geometry, the input has been rotated already, once for all the windows that read it.
class RotatedProduct final : public Narrowing {
 public:
  RotatedProduct(const StripLayer& layer, const RotatedStrips& weights, const Tensor& x,
                 const Geometry* geometry)
      : Narrowing(layer, x, geometry, Precision::int8), weights_(weights) {}

 private:
  static constexpr std::uint8_t zero_point = 128;

  bool sums_in_runs(const Piece& piece) const {
    return kernels_.dots->runs != nullptr && piece.pixels.size() >= fewest_rows_in_runs;
  }

  /// Once the piece is narrowed, its spare rows are free.
  std::byte* initial_sums(const Call& call) const {
    return reinterpret_cast<std::byte*>(spare_rows(call).data);
  }

  void narrow(const Call& call, Source floats, Range rows) const override {
    const Target rotated = spare_rows(call);
    if (!geometry_) {
      kernels_.quantised->rotate(floats, weights_.input_factors.data(), rotated, rows.size(),
                                 depth_);
    }
    float* scales = row_scales(call) + rows.begin;
    find_int8_scales(kernels_, {rotated.data, depth_}, scales, rows.size(), depth_,
                     longest_left_run);
    kernels_.quantised->quantise_rows({rotated.data, depth_}, left(call, rows.begin), scales,
                                      rows.size(), depth_);
  }

  void begin_columns(const Call& call, const Piece& piece, const Tile& tile,
                     ColumnTerms& terms) const override {
    const Index listed = strips_.listed(piece.group, tile.column);
    if (sums_in_runs(piece)) {
      kernels_.dots->runs->find_initial_sums(strips_.at(piece.group, tile.column), tile.strips,
                                             strips_.depth, zero_point, initial_sums(call));
    }
    const int excess = zero_point - kernels_.dots->left_offset;
    for (Index at = 0; at < panel_; ++at) {
      terms.offsets[at] = -excess * weights_.sums[listed + at];
      terms.scales[at] *= weights_.scales[listed + at];
    }
  }

  void sum(const Call& call, const Piece& piece, const Tile& tile,
           Finishing& finishing) const override {
    finishing.row_scales = row_scales(call) + tile.pixels.begin;
    Dots dots = dots_for(call, piece, tile, finishing.sums);
    if (sums_in_runs(piece)) dots.initial_sums = initial_sums(call);
    kernels_.dots->sum_bytes(dots);
  }

  const RotatedStrips& weights_;
};

/// Of each group of channels of a dense tensor.
class Rotating final : public Step {
 public:
  Rotating(const Kernels& kernels, Dims shape, std::span<const float> factors)
      : Step(std::move(shape)), kernels_(kernels), factors_(factors) {}

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override { return wanted; }

  void run(const Call& call) const override {
    const Index size = std::ssize(factors_);
    for_each_stretch(call, every_input, [&](Range stretch) {
      kernels_.quantised->rotate({call.inputs[0].row(stretch.begin), size}, factors_.data(),
                                 {call.output.row(stretch.begin), size},
                                 stretch.size() * row_size / size, size);
    });
  }

 private:
  const Kernels& kernels_;
  std::span<const float> factors_;
};

class ReducedMethod final : public Method {
 public:
  ReducedMethod(Precision precision, double rate) : precision_(precision), rate_(rate) {}

  Rates rates() const override {
    return {costs::runtime_product, rate_, costs::weight_fetch,
            costs::weight_fetch / (precision_ == Precision::int8 ? 4 : 2), precision_};
  }

  void pack(WeightStore& store, const Weights& weights, Index taps) override {
    if (precision_ == Precision::int8) rotated_ = pack_rotated(store, weights, taps);
    strips_ = rotated_ != nullptr ? rotated_ : pack_bfloats(store, weights, taps);
    terms_ = {weights, *strips_};
  }

  Tensor multiply(Planner& planner, const Tensor& x, const Geometry* geometry,
                  std::span<const Tensor> /*others*/) const override {
    const StripLayer layer{planner.kernels(), *strips_, terms_};
    if (rotated_ == nullptr) return planner.add<BfloatProduct>({x}, layer, x, geometry);
    const Tensor input = geometry == nullptr ? x
                                             : planner.add<Rotating>({x}, planner.kernels(), x.dims,
                                                                     rotated_->input_factors);
    return planner.add<RotatedProduct>({input}, layer, *rotated_, input, geometry);
  }

 private:
  Precision precision_;
  double rate_;
  std::shared_ptr<const RotatedStrips> rotated_;
  std::shared_ptr<const Strips> strips_;
  OutputTerms terms_;
};

}  // namespace

std::shared_ptr<Method> reduced_method(const Allowance& allowance, const Weights& weights,
                                       double float_rate) {
  const bool in_bytes = allowance.precision == Precision::int8;
  const DotKernels& dots = *allowance.dots;
  const Index depth = weights.constant->count() / weights.outputs;
  const Index columns = weights.outputs / weights.groups;
  // A first layer's few channels are the image or the sound itself, with nothing to rotate.
  constexpr Index fewest_rotated = 16;
  constexpr Index deepest_in_32_bits = Index{1} << 16;
  if (weights.constant->quantised != nullptr ||
      (in_bytes && (weights.inputs < fewest_rotated || depth > deepest_in_32_bits))) {
    return nullptr;
  }
  const double bytes = round_up(depth * (in_bytes ? 1 : 2), dots.depth_unit);
  const double cost = cost_of(dots, allowance.precision);
  const double rate = cost * bytes / depth * round_up(columns, strip_columns) / columns +
                      (in_bytes ? costs::to_bytes : costs::to_bfloats) / (2.0 * columns) +
                      costs::finishing / (2.0 * depth);
  if (allowance.if_faster && rate > (1 - costs::least_reduced_gain) * float_rate) return nullptr;
  return std::make_shared<ReducedMethod>(allowance.precision, rate);
}

}  // namespace mortar::fast_cpu
