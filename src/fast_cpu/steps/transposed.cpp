#include "fast_cpu/steps/transposed.hpp"

namespace mortar::fast_cpu {

namespace {

/// A transposed convolution is an ordinary one run backwards: its output is this sweep's input.
Sweep backward_sweep(const Image& image, const Window& window, Index size) {
  const Index length = (size - 1) * window.stride + (window.size - 1) * window.dilation + 1 -
                       window.pad_before - window.pad_after;
  if (size == 0 || length <= 0) image.fail_as_too_small();
  return {length, size, window.size, window.stride, window.dilation, window.pad_before};
}

class TransposedStep : public WeightedStep {
 public:
  TransposedStep(const Layer& layer, const Image& image)
      : TransposedStep(layer, image.stored.dims[0],
                       backward_sweep(image, image.windows.down, image.stored.dims[1]),
                       backward_sweep(image, image.windows.across, image.stored.dims[2])) {}

 protected:
  Sweep down_;
  Sweep across_;

 private:
  TransposedStep(const Layer& layer, Index batch, const Sweep& down, const Sweep& across)
      : WeightedStep(layer, {batch, down.input, across.input, layer.weights.outputs}),
        down_(down),
        across_(across) {
    cost += 2.0 * batch * down.output * across.output * weight_floats;
  }
};

/// Computes one row of cells at a time, and crops the padding off.
class Cells final : public TransposedStep {
 public:
  Cells(const Layer& layer, const Image& image)
      : TransposedStep(layer, image), cells_(cells_of(image)), finder_(cells_, packed_) {
    for (Index pixel = 0; pixel < across_.stride; ++pixel) {
      cell_bias_.insert(cell_bias_.end(), weights_.bias.begin(), weights_.bias.end());
    }
    cell_row_size_ = cells_.across.output * packed_.panels.columns;
    scratch = finder_.scratch() + cell_row_size_;
    set_band(divide_up(4 * whole_tiles, cells_.across.output));
  }

  std::optional<Tensor> absorb(Planner& /*planner*/, Arithmetic /*arithmetic*/,
                               const Tensor& /*result*/, const Tensor& /*other*/) override {
    return std::nullopt;
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    return cells_.down.rows_under({cell_row(wanted.begin), cell_row(wanted.end - 1) + 1});
  }

  void run(const Call& call) const override {
    const Panels& panels = packed_.panels;
    const Index cells = cells_.across.output;
    const Index step = pixels_per_product(cells);
    // An activation would waste most of its lanes on a narrow product.
    const bool activates_later = panels.columns < kernels_.lanes || cell_row_size_ != row_size;
    for (Index row = call.rows.begin; row < call.rows.end; ++row) {
      float* output = call.output.row(row);
      float* uncropped = cell_row_size_ == row_size ? output : call.scratch + finder_.scratch();
      for (Index first = 0; first < cells; first += step) {
        const Range pixels{first, std::min(first + step, cells)};
        kernels_.multiply(
            {.rows = pixels.size(),
             .runs = finder_.find(call.inputs[0], cell_row(row), pixels, call.scratch),
             .taps = finder_.taps(),
             .padding = packed_.zeros.data(),
             .weights = packed_.matrix((row % dims[1] + down_.pad) % down_.stride),
             .panels = panels,
             .columns = {0, panels.columns},
             .bias = cell_bias_.data(),
             .epilogue = activates_later ? Epilogue() : epilogue_,
             .output = {uncropped + first * panels.columns, panels.columns}});
      }
      if (activates_later) {
        kernels_.activate(epilogue_, {uncropped + across_.pad * channels_}, {output}, 1, row_size);
      }
    }
  }

 private:
  Geometry cells_of(const Image& image) const {
    const auto cells = [](const Sweep& axis) {
      const Index taps = axis.size / axis.stride;
      return Sweep{.input = axis.output,
                   .output = divide_up(axis.input + axis.pad, axis.stride),
                   .size = taps,
                   .pad = taps - 1};
    };
    Geometry geometry;
    geometry.batch = dims[0];
    geometry.channels = image.stored.dims[3];
    geometry.down = cells(down_);
    geometry.across = cells(across_);
    return geometry;
  }

  Index cell_row(Index row) const {
    return row / dims[1] * cells_.down.output + (row % dims[1] + down_.pad) / down_.stride;
  }

  Geometry cells_;
  RunFinder finder_;
  Index cell_row_size_ = 0;
  std::vector<float> cell_bias_;
};

/// Outputs that lie a stride apart use the same taps. Each product makes some of those, and skips
/// the other taps as padding.
class Phases final : public TransposedStep {
 public:
  Phases(const Layer& layer, const Image& image) : TransposedStep(layer, image) {
    scratch = down_.size * across_.size * most_pixels * floats_per_pointer;
    if (across_.is_single()) {
      period = std::max<Index>(dims[1], 1);
      band = 2 * whole_tiles * down_.stride;
    } else {
      set_band(divide_up(4 * whole_tiles, dims[2]));
    }
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    if (input != 0) return wanted;
    const auto input_row = [&](Index row, Index tap) {
      const Index reached = row % dims[1] + down_.pad - tap * down_.dilation;
      return row / dims[1] * down_.output +
             std::clamp<Index>(reached / down_.stride, 0, down_.output - 1);
    };
    return Range{input_row(wanted.begin, down_.size - 1), input_row(wanted.end - 1, 0) + 1};
  }

  void run(const Call& call) const override {
    const auto is_aligned = [&](Index input) { return is_residual(call, input); };
    for_each_stretch(call, is_aligned, [&](Range stretch) {
      for_each_member(stretch, dims[1], [&](Index member, Range ys) {
        if (across_.is_single()) return run_sequence(call, member, ys);
        for (Index y = ys.begin; y < ys.end; ++y) run_row(call, member, y);
      });
    });
  }

 private:
  /// The input that reaches an output through a tap. It may not exist.
  static std::optional<Index> input_of(const Sweep& axis, Index position, Index tap) {
    const Index reached = position + axis.pad - tap * axis.dilation;
    return reached % axis.stride == 0 ? std::optional(reached / axis.stride) : std::nullopt;
  }

  /// Visits each first position, and how many from it on to take, `stride` apart.
  template <typename Visit>
  static void for_each_phase(Range positions, Index stride, const Visit& visit) {
    for (Index phase = 0; phase < std::min(stride, positions.size()); ++phase) {
      for (Index first = positions.begin + phase; first < positions.end;
           first += most_pixels * stride) {
        visit(first, std::min(divide_up(positions.end - first, stride), most_pixels));
      }
    }
  }

  void run_sequence(const Call& call, Index member, Range positions) const {
    for_each_phase(positions, down_.stride, [&](Index first, Index count) {
      auto* table = reinterpret_cast<const float**>(call.scratch);
      for (Index tap = 0; tap < down_.size; ++tap, table += count) {
        list_padded_rows(call.inputs[0], member * down_.output, down_.output,
                         input_of(down_, first, tap).value_or(down_.output), 1, count,
                         packed_.zeros.data(), table);
      }
      multiply(call, member * dims[1] + first, 0, count, down_.stride);
    });
  }

  void run_row(const Call& call, Index member, Index y) const {
    const Index pixel_bytes = bytes_of(Type::float32, weights_.inputs * weights_.groups);
    for_each_phase({0, dims[2]}, across_.stride, [&](Index first, Index count) {
      auto* table = reinterpret_cast<const float**>(call.scratch);
      for (Index tap_y = 0; tap_y < down_.size; ++tap_y) {
        const Index source = input_of(down_, y, tap_y).value_or(unknown);
        const bool exists = Range{0, down_.output}.contains(source);
        const View pixels{
            exists ? call.inputs[0].row<std::byte>(member * down_.output + source) : nullptr,
            pixel_bytes};
        for (Index tap_x = 0; tap_x < across_.size; ++tap_x, table += count) {
          list_padded_rows(pixels, 0, exists ? across_.output : 0,
                           input_of(across_, first, tap_x).value_or(across_.output), 1, count,
                           packed_.zeros.data(), table);
        }
      }
      multiply(call, member * dims[1] + y, first, count, across_.stride);
    });
  }

  void multiply(const Call& call, Index row, Index pixel, Index count, Index stride) const {
    for (Index group = 0; group < weights_.groups; ++group) {
      Product product = product_for(call, row, {pixel, pixel + count}, group);
      product.runs = reinterpret_cast<const float**>(call.scratch);
      product.taps = down_.size * across_.size;
      product.run_offset = group * weights_.inputs;
      product.padding = packed_.zeros.data();
      product.output.pitch = product.residual.pitch = stride * channels_;
      kernels_.multiply(product);
    }
  }
};

}  // namespace

Tensor convolve_cells(Planner& planner, const Layer& layer, const Image& image) {
  return planner.add<Cells>({image.stored}, layer, image);
}

Tensor convolve_phases(Planner& planner, const Layer& layer, const Image& image) {
  return planner.add<Phases>({image.stored}, layer, image);
}

}  // namespace mortar::fast_cpu
