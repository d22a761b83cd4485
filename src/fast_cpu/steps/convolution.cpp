// The convolutions that are one matrix product: pointwise and direct.

#include "fast_cpu/steps/convolution.hpp"

#include <utility>

#include "fast_cpu/kernels/streams.hpp"

namespace mortar::fast_cpu {

WeightedStep::WeightedStep(const Layer& layer, Dims output)
    : Step(std::move(output)),
      kernels_(layer.kernels),
      weights_(layer.weights),
      packed_(layer.packed),
      channels_(dims.back()),
      pixels_per_row_(row_size / channels_),
      columns_per_part_(packed_.panels.columns) {
  weight_floats = packed_.floats();
}

bool WeightedStep::absorb_epilogue(const Epilogue& epilogue) {
  return (!has_residual_ || residual_first_) && append(epilogue_, epilogue);
}

std::optional<Tensor> WeightedStep::absorb(Planner& planner, Arithmetic arithmetic,
                                           const Tensor& result, const Tensor& other) {
  if (arithmetic != Arithmetic::add || has_residual_ || other.repeats()) return std::nullopt;
  has_residual_ = true;
  residual_first_ = epilogue_.does_nothing();
  return planner.reshaped(planner.dense(transposed(other, memory_order(result))), dims);
}

void WeightedStep::plan_products() {
  const Panels& panels = packed_.panels;
  cost += 2.0 * rows * pixels_per_row_ * weight_floats;

  // Weights that do not stay in the cache need more pixels to repay fetching them.
  const bool stays = bytes_of(Type::float32, weight_floats) <= caches().second / 4;
  set_band(divide_up((stays ? 4 : 6) * whole_tiles, std::max<Index>(pixels_per_row_, 1)));
  if (pixels_per_row_ == 1) band = round_up(band, whole_tiles);

  // Few bands cannot keep the threads busy, so they are shared out by panels as well.
  constexpr Index enough_bands = 32;
  constexpr double cost_per_part = 1e6;
  const Index panel_count = divide_up(panels.columns, panels.width);
  const double band_cost =
      std::max(cost / std::max<Index>(band_count(), 1), costs::pass * weight_floats);
  if (band_count() < enough_bands) {
    parts = std::clamp<Index>(band_cost / cost_per_part, 1, panel_count);
    cost = std::max(cost, band_cost);
  }
  Index panels_per_part = divide_up(panel_count, parts);
  if (rows * pixels_per_row_ <= few_rows) {
    constexpr Index most_parts = 64;
    panels_per_part = round_up(std::max(panels_per_part, panel_count / most_parts), memory_streams);
  }
  columns_per_part_ = panels_per_part * panels.width;
  parts = divide_up(panels.columns, columns_per_part_);
}

Product WeightedStep::product_for(const Call& call, Index row, Range pixels, Index group) const {
  const Panels& panels = packed_.panels;
  const Index offset = pixels.begin * channels_ + group * panels.columns;
  const Index first = call.part * columns_per_part_;
  return {.rows = pixels.size(),
          .weights = packed_.matrix(group),
          .ahead = call.rows.end == rows ? packed_.following : std::span<const float>(),
          .panels = panels,
          .columns = {first, std::min(first + columns_per_part_, panels.columns)},
          .bias = weights_.bias.data() + group * panels.columns,
          .residual = {has_residual_ ? call.inputs.back().row(row) + offset : nullptr, channels_},
          .residual_first = residual_first_,
          .epilogue = epilogue_,
          .output = {call.output.row(row) + offset, channels_},
          .is_far = panels.columns > panels.width && panels.depth >= 2 * panels.width};
}

DirectConvolution::DirectConvolution(const Layer& layer, const Geometry& geometry,
                                     bool plans_products)
    : WeightedStep(layer, geometry.output_dims(layer.weights.outputs)),
      geometry_(geometry),
      finder_(geometry, packed_) {
  scratch = round_up(finder_.scratch(), floats_per_line);
  if (plans_products) plan_products();
}

std::optional<Range> DirectConvolution::input_rows(Index input, Range wanted) const {
  if (input == 0 && finder_.joins_down()) return std::nullopt;
  return input == 0 ? geometry_.down.rows_under(wanted) : wanted;
}

void DirectConvolution::run(const Call& call) const {
  for_each_stretch(
      call, [&](Index input) { return is_residual(call, input); },
      [&](Range stretch) { convolve(call, stretch.begin, {0, stretch.size() * pixels_per_row_}); });
}

void DirectConvolution::convolve(const Call& call, Index row, Range pixels) const {
  const Index step = pixels_per_product(pixels.size());
  for (Index first = pixels.begin; first < pixels.end; first += step) {
    const Range some{first, std::min(first + step, pixels.end)};
    const auto* runs = finder_.find(call.inputs[0], row, some, call.scratch);
    for (Index group = 0; group < weights_.groups; ++group) {
      Product product = product_for(call, row, some, group);
      product.runs = runs;
      product.taps = finder_.taps();
      product.run_offset = group * weights_.inputs;
      product.padding = packed_.zeros.data();
      kernels_.multiply(product);
    }
  }
}

namespace {

class Pointwise final : public WeightedStep {
 public:
  Pointwise(const Layer& layer, Dims output) : WeightedStep(layer, std::move(output)) {
    plan_products();
  }

  std::optional<Tensor> absorb(Planner& planner, Arithmetic arithmetic, const Tensor& result,
                               const Tensor& other) override {
    if (arithmetic != Arithmetic::multiply) {
      return WeightedStep::absorb(planner, arithmetic, result, other);
    }
    // A gate has a value for each image and channel.
    const Dims order = memory_order(result);
    Tensor gate = transposed(other, order);
    if (has_gate_ || has_residual_ || !epilogue_.does_nothing() || dims.size() != 4 ||
        gate.dims != dims) {
      return std::nullopt;
    }
    for (const Index axis : {1, 2}) {
      if (gate.dims[axis] > 1 && gate.strides[axis] != 0) return std::nullopt;
      gate.dims[axis] = 1;
    }
    has_gate_ = true;
    return planner.dense(gate);
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    return is_gate(input) ? std::nullopt : std::optional(wanted);
  }

  void run(const Call& call) const override {
    const auto is_aligned = [&](Index input) { return !is_gate(input); };
    for_each_stretch(call, is_aligned, [&](Range stretch) {
      if (!has_gate_) return multiply(call, stretch, nullptr);
      for_each_member(stretch, dims[1], [&](Index image, Range within) {
        const Index top = image * dims[1];
        multiply(call, {top + within.begin, top + within.end}, call.inputs[1].row(image));
      });
    });
  }

 private:
  bool is_gate(Index input) const { return has_gate_ && input == 1; }

  void multiply(const Call& call, Range stretch, const float* gate) const {
    const Index depth = packed_.panels.depth;
    const Index pixels = stretch.size() * pixels_per_row_;
    const Index step = pixels_per_product(pixels);
    for (Index first = 0; first < pixels; first += step) {
      Product product =
          product_for(call, stretch.begin, {first, std::min(first + step, pixels)}, 0);
      product.left = {call.inputs[0].row(stretch.begin) + first * depth, depth};
      product.gate = gate;
      kernels_.multiply(product);
    }
  }

  bool has_gate_ = false;
};

}  // namespace

Tensor multiply_by_weights(Planner& planner, const Layer& layer, const Tensor& input) {
  Dims dims = input.dims;
  dims.back() = layer.weights.outputs;
  return planner.add<Pointwise>({input}, layer, std::move(dims));
}

}  // namespace mortar::fast_cpu
