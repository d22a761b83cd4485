// The convolutions that are one matrix product: pointwise, direct and transposed.

#include <utility>

#include "fast_cpu/steps/geometry.hpp"
#include "fast_cpu/steps/run_finder.hpp"

namespace mortar::fast_cpu {

namespace {

Index pixels_per_product(Index pixels) {
  return round_up(divide_up(pixels, divide_up(pixels, most_pixels)), whole_tiles);
}

class ProductStep : public WeightedStep {
 public:
  ProductStep(const Binding& binding, Dims output) : WeightedStep(binding, std::move(output)) {
    const Panels& panels = packed_.panels;
    channels_ = dims.back();
    pixels_per_row_ = row_size(dims) / channels_;
    cost += 2.0 * rows * pixels_per_row_ * weight_floats;

    // Weights that do not stay in the cache need more pixels to repay fetching them.
    const Index wanted_pixels = weight_floats > 64 * 1024 ? 6 * whole_tiles : 4 * whole_tiles;
    set_band(divide_up(wanted_pixels, std::max<Index>(pixels_per_row_, 1)));
    if (pixels_per_row_ == 1) band = round_up(band, whole_tiles);

    // Few bands cannot keep the threads busy, so they are shared out by panels as well.
    constexpr Index enough_bands = 32;
    constexpr double cost_per_part = 1e6;
    const Index panel_count = divide_up(panels.columns, panels.width);
    const double band_cost =
        std::max(cost / std::max<Index>(band_count(), 1), 16.0 * weight_floats);
    if (band_count() < enough_bands) {
      parts = std::clamp<Index>(band_cost / cost_per_part, 1, panel_count);
      cost = std::max(cost, band_cost);
    }
    columns_per_part_ = divide_up(panel_count, parts) * panels.width;
    parts = divide_up(panels.columns, columns_per_part_);
  }

 protected:
  /// For `pixels` that start at the call's `row`. The left side remains to be set.
  Product product_for(const Call& call, Index row, Range pixels, Index group) const {
    const Panels& panels = packed_.panels;
    const Index offset = pixels.begin * channels_ + group * panels.columns;
    const Index first = call.part * columns_per_part_;
    return {.rows = pixels.size(),
            .weights = packed_.matrix(group),
            .panels = panels,
            .columns = {first, std::min(first + columns_per_part_, panels.columns)},
            .bias = bias_ + group * panels.columns,
            .residual = {has_residual_ ? call.inputs.back().row(row) + offset : nullptr, channels_},
            .residual_first = residual_first_,
            .epilogue = epilogue_,
            .output = {call.output.row(row) + offset, channels_}};
  }

  Index channels_ = 0;
  Index pixels_per_row_ = 0;
  Index columns_per_part_ = 0;
};

class Pointwise final : public ProductStep {
 public:
  using ProductStep::ProductStep;

  bool absorb_gate() override {
    if (has_gate_ || has_residual_ || !epilogue_.does_nothing()) return false;
    has_gate_ = true;
    return true;
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    return is_gate(input) ? std::nullopt : std::optional(wanted);
  }

  void run(const Call& call) const override {
    const auto is_aligned = [&](Index input) { return !is_gate(input); };
    for_each_stretch(call, is_aligned, [&](Range stretch) {
      if (!has_gate_) return multiply(call, stretch, nullptr);
      const Index height = dims[1];
      for (Index image = stretch.begin / height; image * height < stretch.end; ++image) {
        const Range within{std::max(stretch.begin, image * height),
                           std::min(stretch.end, (image + 1) * height)};
        multiply(call, within, call.inputs[1].row(image));
      }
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

class Direct final : public ProductStep {
 public:
  Direct(const Binding& binding, const Geometry& geometry)
      : ProductStep(binding, geometry.output_dims(binding.node.weights.outputs)),
        down_(geometry.down),
        finder_(geometry, packed_),
        groups_(binding.node.weights.groups),
        group_channels_(binding.node.weights.inputs) {
    scratch = finder_.scratch();
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    return input == 0 ? down_.rows_under(wanted) : wanted;
  }

  void run(const Call& call) const override {
    const auto is_residual = [](Index input) { return input == 1; };
    for_each_stretch(call, is_residual, [&](Range stretch) {
      const Index count = stretch.size() * pixels_per_row_;
      const Index step = pixels_per_product(count);
      for (Index first = 0; first < count; first += step) {
        const Range pixels{first, std::min(first + step, count)};
        const auto* runs = finder_.find(call.inputs[0], stretch.begin, pixels, call.scratch);
        for (Index group = 0; group < groups_; ++group) {
          Product product = product_for(call, stretch.begin, pixels, group);
          product.runs = runs;
          product.taps = finder_.taps();
          product.run_offset = group * group_channels_;
          product.padding = packed_.zeros.data();
          kernels_.multiply(product);
        }
      }
    });
  }

 private:
  Sweep down_;
  RunFinder finder_;
  Index groups_;
  Index group_channels_;
};

/// Computes one row of cells at a time, as pack_weights() explains, and crops the padding off.
class Transposed final : public WeightedStep {
 public:
  Transposed(const Binding& binding, const Dims& output, const Geometry& cells)
      : WeightedStep(binding, output),
        down_(binding.node.windows[0]),
        cells_(cells),
        finder_(cells, packed_),
        cropped_(binding.node.windows[1].pad_before * output[3]) {
    for (Index pixel = 0; pixel < binding.node.windows[1].stride; ++pixel) {
      cell_bias_.insert(cell_bias_.end(), bias_, bias_ + output[3]);
    }
    cell_row_size_ = cells.across.output * packed_.panels.columns;
    scratch = finder_.scratch() + cell_row_size_;
    cost += 2.0 * rows * cells.across.output * packed_.panels.size;
    set_band(divide_up(4 * whole_tiles, std::max<Index>(cells.across.output, 1)));
  }

  bool absorb_sum(const Epilogue& /*epilogue*/) override { return false; }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    return cells_.down.rows_under({cell_row(wanted.begin), cell_row(wanted.end - 1) + 1});
  }

  void run(const Call& call) const override {
    const Panels& panels = packed_.panels;
    const Index size = call.output.row_size;
    const Index cells = cells_.across.output;
    const Index step = pixels_per_product(cells);
    // An activation would waste most of its lanes on a narrow product.
    const bool activates_later = panels.columns < kernels_.lanes || cell_row_size_ != size;
    for (Index row = call.rows.begin; row < call.rows.end; ++row) {
      float* output = call.output.row(row);
      float* uncropped = cell_row_size_ == size ? output : call.scratch + finder_.scratch();
      for (Index first = 0; first < cells; first += step) {
        const Range pixels{first, std::min(first + step, cells)};
        kernels_.multiply(
            {.rows = pixels.size(),
             .runs = finder_.find(call.inputs[0], cell_row(row), pixels, call.scratch),
             .taps = finder_.taps(),
             .padding = packed_.zeros.data(),
             .weights = packed_.matrix((row % dims[1] + down_.pad_before) % down_.stride),
             .panels = panels,
             .columns = {0, panels.columns},
             .bias = cell_bias_.data(),
             .epilogue = activates_later ? Epilogue() : epilogue_,
             .output = {uncropped + first * panels.columns, panels.columns}});
      }
      if (activates_later) kernels_.activate(epilogue_, {uncropped + cropped_}, {output}, 1, size);
    }
  }

 private:
  Index cell_row(Index row) const {
    return row / dims[1] * cells_.down.output + (row % dims[1] + down_.pad_before) / down_.stride;
  }

  Window down_;
  Geometry cells_;
  RunFinder finder_;
  Index cropped_;
  Index cell_row_size_ = 0;
  std::vector<float> cell_bias_;
};

}  // namespace

StepPointer bind_pointwise(const Binding& binding) {
  Dims dims = binding.operands[0];
  if (binding.node.op == Op::conv) {
    dims = Geometry(binding.node, dims).output_dims(0);
  } else {
    check_channels(binding.node, dims);
  }
  dims.back() = binding.node.weights.outputs;
  return std::make_unique<Pointwise>(binding, std::move(dims));
}

StepPointer bind_direct_convolution(const Binding& binding) {
  return std::make_unique<Direct>(binding, Geometry(binding.node, binding.operands[0]));
}

StepPointer bind_transposed_convolution(const Binding& binding) {
  const Dims& input = binding.operands[0];
  check_channels(binding.node, input);
  Dims output{input[0], 0, 0, binding.node.weights.outputs};
  Geometry cells;
  cells.batch = input[0];
  cells.channels = input[3];
  for (const Index axis : {0, 1}) {
    const Window& window = binding.node.windows[axis];
    const Index size = input[1 + axis];
    const Index uncropped = (size - 1) * window.stride + window.size - window.pad_after;
    output[1 + axis] = uncropped - window.pad_before;
    if (size == 0 || output[1 + axis] <= 0) {
      throw ShapeError("an image of " + to_string({input[1], input[2]}) + " leaves no output");
    }
    const Index taps = divide_up(window.size, window.stride);
    (axis == 0 ? cells.down : cells.across) = {.input = size,
                                               .output = divide_up(uncropped, window.stride),
                                               .size = taps,
                                               .pad = taps - 1};
  }
  return std::make_unique<Transposed>(binding, output, cells);
}

}  // namespace mortar::fast_cpu
