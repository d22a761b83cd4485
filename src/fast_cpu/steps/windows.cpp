// Depthwise convolution and pooling.

#include <array>

#include "fast_cpu/steps/convolution.hpp"

namespace mortar::fast_cpu {

namespace {

class SlidingWindow final : public Step {
 public:
  /// A convolution if it has a layer, and otherwise a pooling.
  SlidingWindow(const Kernels& kernels, const Geometry& geometry, const Layer* layer,
                Pooling pooling)
      : Step(geometry.output_dims(geometry.channels)),
        kernels_(kernels),
        weights_(layer != nullptr ? layer->packed.data.data() : nullptr),
        bias_(layer != nullptr ? layer->weights.bias.data() : nullptr),
        pooling_(pooling),
        down_(geometry.down),
        across_(geometry.across),
        width_(across_.output) {
    // A sequence lies in memory just as one long row would, and is worked on in pieces.
    if (across_.is_single() && down_.output > 1) {
      std::swap(down_, across_);
      width_ = std::min(across_.output, longest_piece);
      number_work(dims[0] * divide_up(across_.output, width_), width_ * dims[3]);
    }
    cost += 4.0 * element_count(dims) * down_.size * across_.size;
    scratch = table_floats() + width_;
    // Rows that share most of their inputs go together, if that leaves enough bands to share out.
    if (weights_ != nullptr && down_.size > 3 && rows >= 48) set_band(std::max<Index>(band, 4));
  }

  bool absorb_epilogue(const Epilogue& epilogue) override {
    return weights_ != nullptr && append(epilogue_, epilogue);
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    return streams ? std::optional(down_.rows_under(wanted)) : std::nullopt;
  }

  void run(const Call& call) const override {
    std::array<WindowRow, most_rows> windows;
    const Index together = streams ? most_rows : 1;
    for (Index first = call.rows.begin; first < call.rows.end; first += together) {
      const Index count = std::min(together, call.rows.end - first);
      for (Index at = 0; at < count; ++at) {
        auto* table = reinterpret_cast<const float**>(call.scratch) + at * down_.size;
        WindowRow& window = windows[at] =
            streams ? describe_row(call, first + at, table) : describe_piece(call, first, table);
        if (weights_ != nullptr) continue;
        if (pooling_ == Pooling::maximum) {
          kernels_.max_pool(window);
        } else {
          window.weights = write_factors(window, call.scratch + table_floats());
          kernels_.average_pool(window);
        }
      }
      if (weights_ != nullptr) kernels_.depthwise(windows.data(), count);
    }
  }

 private:
  static constexpr Index most_rows = 8;
  static constexpr Index longest_piece = 64;

  Index table_floats() const { return most_rows * down_.size * floats_per_pointer; }

  WindowRow window_over(Range xs, const float** inputs, float* output) const {
    return {.slide = {dims[3], across_.input, xs.size(), across_.size, across_.stride,
                      across_.dilation, -across_.source(xs.begin, 0)},
            .inputs = inputs,
            .bias = bias_,
            .epilogue = epilogue_,
            .output = output};
  }

  WindowRow describe_row(const Call& call, Index row, const float** inputs) const {
    WindowRow window = window_over({0, width_}, inputs, call.output.row(row));
    const Index image = row / down_.output;
    for (Index tap = 0; tap < down_.size; ++tap) {
      const Index source = down_.source(row - image * down_.output, tap);
      if (!down_.exists(source)) continue;
      if (window.input_count == 0 && weights_ != nullptr) {
        window.weights = weights_ + tap * across_.size * dims[3];
      }
      inputs[window.input_count++] = call.inputs[0].row(image * down_.input + source);
    }
    return window;
  }

  WindowRow describe_piece(const Call& call, Index piece, const float** inputs) const {
    const Index pieces = divide_up(across_.output, width_);
    const Index member = piece / pieces;
    const Index x = piece % pieces * width_;
    WindowRow window = window_over({x, std::min(x + width_, across_.output)}, inputs,
                                   call.output.row(member * across_.output + x));
    window.weights = weights_;
    inputs[window.input_count++] = call.inputs[0].row(member * across_.input);
    return window;
  }

  const float* write_factors(const WindowRow& window, float* factors) const {
    const Slide& slide = window.slide;
    for (Index x = 0; x < slide.output_width; ++x) {
      const Index start = x * slide.stride - slide.pad;
      const Index columns =
          std::min(start + slide.size, slide.input_width) - std::max<Index>(start, 0);
      factors[x] =
          1.0F / (pooling_ == Pooling::average_with_padding ? down_.size * slide.size
                                                            : window.input_count * columns);
    }
    return factors;
  }

  const Kernels& kernels_;
  const float* weights_;
  const float* bias_;
  Pooling pooling_;
  Epilogue epilogue_;
  Sweep down_;
  Sweep across_;
  Index width_;  ///< of a row or a piece
};

}  // namespace

Tensor convolve_depthwise(Planner& planner, const Layer& layer, const Image& image) {
  return planner.add<SlidingWindow>({image.stored}, layer.kernels, Geometry(image, false), &layer,
                                    Pooling());
}

Tensor pool(Planner& planner, Pooling pooling, const Image& image) {
  return planner.add<SlidingWindow>({image.stored}, planner.kernels(), Geometry(image, true),
                                    nullptr, pooling);
}

}  // namespace mortar::fast_cpu
