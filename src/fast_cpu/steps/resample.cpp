#include "fast_cpu/steps/resample.hpp"

#include <array>

namespace mortar::fast_cpu {

namespace {

class AlongAxis final : public Step {
 public:
  AlongAxis(const Kernels& kernels, Dims output, Index axis, Index input_length, Samples samples)
      : Step(std::move(output)),
        kernels_(kernels),
        samples_(std::move(samples)),
        input_length_(input_length),
        inner_(product(dims, axis + 1, std::ssize(dims))) {
    number_work(product(dims, 0, axis + 1), inner_ * samples_.taps);
  }

  void run(const Call& call) const override {
    const Index taps = samples_.taps;
    for_each_member(call.rows, samples_.count(), [&](Index member, Range positions) {
      const float* input = call.inputs[0].data() + member * input_length_ * inner_;
      float* output = call.output.data() + (member * samples_.count() + positions.begin) * inner_;
      for (Index at = positions.begin; at < positions.end; ++at, output += inner_) {
        std::array<const float*, 4> lines{};
        for (Index tap = 0; tap < taps; ++tap) {
          lines[tap] = input + samples_.sources[at * taps + tap] * inner_;
        }
        kernels_.mix(lines.data(), samples_.weights.data() + at * taps, taps, output, inner_);
      }
    });
  }

 private:
  const Kernels& kernels_;
  Samples samples_;
  Index input_length_;
  Index inner_;
};

class OverImage final : public Step {
 public:
  OverImage(const Kernels& kernels, const Dims& input, const Samples& down, const Samples& across)
      : Step({input[0], down.count(), across.count(), input[3]}),
        kernels_(kernels),
        blends_(down.taps > 1),
        input_height_(input[1]),
        down_(down),
        across_(across) {}

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    const Index last = wanted.end - 1;
    const bool reads_next = blends_ && down_.sources[last % dims[1]] + 1 < input_height_;
    return Range{source_row(wanted.begin), source_row(last) + (reads_next ? 2 : 1)};
  }

  void run(const Call& call) const override {
    const View& input = call.inputs[0];
    for (Index row = call.rows.begin; row < call.rows.end; ++row) {
      const Index source = source_row(row);
      const float fraction = down_.fractions[row % dims[1]];
      if (blends_) {
        kernels_.blend_pixels(input.row(source), input.row(fraction > 0 ? source + 1 : source),
                              fraction, across_.sources.data(), across_.fractions.data(),
                              call.output.row(row), dims[2], dims[3]);
      } else {
        kernels_.gather_pixels(input.row(source), across_.sources.data(), call.output.row(row),
                               dims[2], dims[3]);
      }
    }
  }

 private:
  /// For each output position, the input before it and the way to the next.
  struct Places {
    explicit Places(const Samples& samples) {
      for (Index at = 0; at < std::ssize(samples.sources); at += samples.taps) {
        sources.push_back(samples.sources[at]);
        fractions.push_back(samples.taps > 1 ? samples.weights[at + 1] : 0);
      }
    }

    Dims sources;
    std::vector<float> fractions;
  };

  Index source_row(Index row) const {
    return row / dims[1] * input_height_ + down_.sources[row % dims[1]];
  }

  const Kernels& kernels_;
  bool blends_;
  Index input_height_;
  Places down_;
  Places across_;
};

}  // namespace

Tensor resample(Planner& planner, const Tensor& input, Index axis, Samples samples) {
  const Dims order = memory_order(input);
  const Dims back = inverse_order(order);
  const Tensor stored = planner.dense(transposed(input, order));
  Dims dims = stored.dims;
  dims[back[axis]] = samples.count();
  return transposed(planner.add<AlongAxis>({stored}, planner.kernels(), dims, back[axis],
                                           input.dims[axis], std::move(samples)),
                    back);
}

Tensor resample_image(Planner& planner, const Tensor& input, const Samples& down,
                      const Samples& across) {
  return planner.add<OverImage>({input}, planner.kernels(), input.dims, down, across);
}

}  // namespace mortar::fast_cpu
