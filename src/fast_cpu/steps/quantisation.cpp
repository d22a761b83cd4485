#include "fast_cpu/steps/quantisation.hpp"

#include <cmath>

#include "fast_cpu/steps/elementwise.hpp"
#include "fast_cpu/steps/strip_product.hpp"

namespace mortar::fast_cpu {

namespace {

int value_of(std::uint8_t byte, bool is_signed) { return is_signed ? (byte ^ 0x80) - 0x80 : byte; }

std::optional<Quantisation> single_and_known(Planner& planner, const Tensor& scales,
                                             const Tensor& zero_points) {
  const auto scale = planner.number(scales);
  if (!scale || zero_points.count() != 1 || !planner.is_known(zero_points)) return std::nullopt;
  return Quantisation{*scale, static_cast<int>(planner.integers(zero_points)[0]),
                      zero_points.type == Type::int8};
}

/// Has `convert` take as many elements at a time as share a scale.
template <typename From, typename To>
Tensor convert_runs(Planner& planner, Type result, Tensors operands,
                    void (*convert)(const From*, To*, Index, Quantisation)) {
  const bool is_signed = operands[2].type == Type::int8;
  return map_blocks(planner, result, std::move(operands), [=](const Block& block) {
    const auto& [input, scales, zero_points, unused] = block.inputs;
    const bool is_run = !input.repeats && scales.repeats && zero_points.repeats;
    const Index count = is_run ? block.columns : 1;
    for (Index row = 0; row < block.rows; ++row) {
      for (Index at = 0; at < block.columns; at += count) {
        const std::uint8_t zero = zero_points.row<std::uint8_t>(row)[zero_points.repeats ? 0 : at];
        convert(input.row<From>(row) + (input.repeats ? 0 : at), block.output.row<To>(row) + at,
                count,
                {scales.row<float>(row)[scales.repeats ? 0 : at], value_of(zero, is_signed),
                 is_signed});
      }
    }
  });
}

/// Of dense bytes. It remembers them, so that a product can read its residual from there.
class Dequantising final : public Step {
 public:
  Dequantising(const Kernels& kernels, Tensor input, const Quantisation& quantisation)
      : Step(input.dims), source(std::move(input)), how(quantisation), kernels_(kernels) {}

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override { return wanted; }

  void run(const Call& call) const override {
    for_each_stretch(call, every_input, [&](Range stretch) {
      kernels_.quantised->dequantise(call.inputs[0].row<std::uint8_t>(stretch.begin),
                                     call.output.row(stretch.begin), stretch.size() * row_size,
                                     how);
    });
  }

  Tensor source;
  Quantisation how;

 private:
  const Kernels& kernels_;
};

/// The lowest and the highest value of each run of dense floats.
class Intervals final : public Step {
 public:
  static constexpr Index run_size = 16 * 1024;

  Intervals(const Kernels& kernels, Index count)
      : Step({divide_up(count, run_size), 2}), kernels_(kernels), count_(count) {
    number_work(dims[0], run_size / 2);
  }

  void run(const Call& call) const override {
    for (Index run = call.rows.begin; run < call.rows.end; ++run) {
      call.output.data<Interval>()[run] = kernels_.quantised->find_interval(
          call.inputs[0].data() + run * run_size, std::min(run_size, count_ - run * run_size));
    }
  }

 private:
  const Kernels& kernels_;
  Index count_;
};

/// The scale and then the zero point, as floats.
class Choosing final : public Step {
 public:
  Choosing(const Kernels& kernels, Index count) : Step({2}), kernels_(kernels), count_(count) {}

  void run(const Call& call) const override {
    const auto [lowest, highest] = kernels_.quantised->find_interval(call.inputs[0].data(), count_);
    const float scale = highest == lowest ? 1 : (highest - lowest) / 255;
    call.output.data()[0] = scale;
    call.output.data()[1] = std::nearbyint(std::max(0.0F, std::min(255.0F, -lowest / scale)));
  }

 private:
  const Kernels& kernels_;
  Index count_;
};

}  // namespace

Tensor quantise(Planner& planner, const Tensor& x, const Tensor& scales,
                const Tensor& zero_points) {
  if (const auto how = single_and_known(planner, scales, zero_points)) {
    if (auto made = StripProduct::quantise(planner, x, *how)) return *made;
  }
  return convert_runs(planner, zero_points.type, {x, scales, zero_points},
                      planner.kernels().quantised->quantise);
}

Tensor dequantise(Planner& planner, const Tensor& x, const Tensor& scales,
                  const Tensor& zero_points) {
  const auto how = single_and_known(planner, scales, zero_points);
  if (!how) {
    return convert_runs(planner, Type::float32, {x, scales, zero_points},
                        planner.kernels().quantised->dequantise);
  }
  if (auto made = StripProduct::dequantise(planner, x, *how)) return *made;
  const Dims order = memory_order(x);
  const Tensor stored = planner.dense(transposed(x, order));
  return transposed(planner.add<Dequantising>({stored}, planner.kernels(), stored, *how),
                    inverse_order(order));
}

Tensors choose_quantisation(Planner& planner, const Tensor& x) {
  Tensor values = planner.dense(transposed(x, memory_order(x)));
  if (values.count() > Intervals::run_size) {
    values = planner.add<Intervals>({values}, planner.kernels(), values.count());
  }
  const Tensor both = planner.add<Choosing>({values}, planner.kernels(), values.count());
  const auto element = [&](Index at) { return with_axis_removed(sliced(both, 0, at, 1), 0); };
  return {element(0),
          map_elements<std::uint8_t, float>(planner, Type::uint8, {element(1)}, [](float zero) {
            return static_cast<std::uint8_t>(zero);
          })};
}

std::optional<std::pair<Tensor, Quantisation>> bytes_behind(Planner& planner,
                                                            const Tensor& floats) {
  const auto* step = dynamic_cast<Dequantising*>(planner.sole_producer(floats));
  if (step == nullptr) return std::nullopt;
  const Tensor& source = step->source;
  return std::pair(Tensor{source.storage, source.type, floats.dims, floats.strides, source.offset},
                   step->how);
}

}  // namespace mortar::fast_cpu
