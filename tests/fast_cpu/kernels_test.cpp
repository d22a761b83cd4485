// Each instruction set against plain loops in double precision. Buffers have their exact size, so
// that the sanitizers see any vector that strays.

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "fast_cpu/graphs.hpp"
#include "fast_cpu/kernels/dispatch.hpp"

namespace mortar::fast_cpu {
namespace {

class EachKernel : public testing::TestWithParam<const Kernels*> {
 protected:
  const Kernels& kernels_ = *GetParam();
};

INSTANTIATE_TEST_SUITE_P(Supported, EachKernel, testing::ValuesIn(supported_kernels()),
                         [](const auto& info) { return std::string(info.param->name); });

double reference(const Epilogue& epilogue, double x) {
  const double line = std::clamp(epilogue.alpha * x + epilogue.beta, 0.0, 1.0);
  switch (epilogue.function) {
    case Function::identity: return x;
    case Function::clamp: return std::clamp<double>(x, epilogue.alpha, epilogue.beta);
    case Function::hard_swish: return x * line;
    case Function::hard_sigmoid: return line;
    case Function::leaky_relu: return x < 0 ? epilogue.alpha * x : x;
    case Function::sigmoid: return 1 / (1 + std::exp(-x));
    case Function::silu: return x / (1 + std::exp(-epilogue.alpha * x));
    case Function::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Function::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Function::tanh: return std::tanh(x);
    case Function::erf: return std::erf(x);
    case Function::exp: return std::exp(x);
    case Function::sqrt: return std::sqrt(x);
    case Function::abs: return std::abs(x);
    case Function::square: return x * x;
    case Function::cube: return x * x * x;
    case Function::reciprocal: return 1 / x;
    case Function::log: return std::log(x);
    case Function::sin: return std::sin(x);
    case Function::cos: return std::cos(x);
    case Function::floor: return std::floor(x);
    case Function::ceil: return std::ceil(x);
    case Function::round: return std::nearbyint(x);
  }
  return x;
}

TEST_P(EachKernel, ExpOverflowsOnlyWhereFloatDoes) {
  const std::vector<float> inputs{44, 45, 88, 88.5F, 88.72F, 88.73F, 1000, INFINITY};
  std::vector<float> outputs(inputs.size());
  kernels_.activate({Function::exp}, {inputs.data()}, {outputs.data()}, 1, std::ssize(inputs));
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const float wanted = std::exp(inputs[at]);
    if (std::isinf(wanted)) {
      EXPECT_EQ(outputs[at], wanted) << inputs[at];
    } else {
      EXPECT_NEAR(outputs[at] / wanted, 1, 1e-5) << inputs[at];
    }
  }
}

TEST_P(EachKernel, FunctionsAreAccurateAndPassNanThrough) {
  std::vector<float> inputs{NAN, 1e-6F, -1e-6F, 50, -50};
  for (int step = -1200; step <= 1200; ++step) inputs.push_back(step / 100.0F);
  std::vector<float> outputs(inputs.size());
  for (int function = 0; function <= static_cast<int>(Function::round); ++function) {
    const Epilogue epilogue{static_cast<Function>(function), 0.25F, 0.5F};
    kernels_.activate(epilogue, {inputs.data()}, {outputs.data()}, 1, std::ssize(inputs));
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      const double wanted = reference(epilogue, inputs[at]);
      const double allowed = 4e-6 * std::abs(wanted) + 1e-5 * std::min(std::abs(inputs[at]), 0.1F);
      const bool is_right = std::isnan(wanted)   ? std::isnan(outputs[at])
                            : std::isinf(wanted) ? outputs[at] == wanted
                                                 : std::abs(outputs[at] - wanted) <= allowed;
      ASSERT_TRUE(is_right) << "function " << function << " of " << inputs[at] << " gave "
                            << outputs[at] << ", not " << wanted;
    }
  }
}

/// Over every power of two of either sign, and what lies at the ends.
void check_whole_range(const Kernels& kernels, Function function, double relative,
                       double absolute) {
  std::vector<float> inputs{0, -0.0F, INFINITY, -INFINITY, std::numeric_limits<float>::max()};
  for (int power = -149; power < 128; ++power) {
    for (const float fraction : noise(40, power + 149))
      inputs.push_back(std::ldexp(fraction, power));
  }
  for (int step = 0; step < 200; ++step) inputs.push_back(-85 - step / 10.0F);
  std::vector<float> outputs(inputs.size());
  kernels.activate({function}, {inputs.data()}, {outputs.data()}, 1, std::ssize(inputs));
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const double wanted = reference({function}, inputs[at]);
    if (std::isnan(wanted)) {
      ASSERT_TRUE(std::isnan(outputs[at])) << inputs[at];
    } else if (std::abs(wanted) > std::numeric_limits<float>::max()) {
      ASSERT_EQ(outputs[at], std::copysign(INFINITY, wanted)) << inputs[at];
    } else {
      ASSERT_NEAR(outputs[at], wanted, relative * std::abs(wanted) + absolute) << inputs[at];
    }
  }
}

TEST_P(EachKernel, ExpReachesDownToTheDenormals) {
  check_whole_range(kernels_, Function::exp, 1e-5, std::numeric_limits<float>::denorm_min());
}

TEST_P(EachKernel, LogTakesEveryFloat) { check_whole_range(kernels_, Function::log, 5e-7, 0); }

TEST_P(EachKernel, SinAndCosTakeAnyAngle) {
  check_whole_range(kernels_, Function::sin, 5e-7, 1e-9);
  check_whole_range(kernels_, Function::cos, 5e-7, 1e-9);
}

TEST_P(EachKernel, RoundingIsExact) {
  for (const Function function : {Function::floor, Function::ceil, Function::round}) {
    check_whole_range(kernels_, function, 0, 0);
  }
}

TEST_P(EachKernel, SelectsByAnyNonZeroByte) {
  constexpr Index rows = 3;
  for (Index columns = 1; columns < 40; ++columns) {
    const bool mask_repeats = columns % 3 == 0;
    const bool chosen_repeats = columns % 4 == 0;
    const auto chosen = noise(rows * columns, 1);
    const auto otherwise = noise(columns, 2);
    std::vector<std::uint8_t> truths(rows * columns);
    for (Index at = 0; at < rows * columns; ++at) truths[at] = at * at % 5 * 63;
    std::vector<float> output(rows * columns);
    kernels_.select({{truths.data(), columns}, mask_repeats},
                    {{chosen.data(), columns}, chosen_repeats}, {{otherwise.data(), 0}},
                    {output.data(), columns}, rows, columns);
    for (Index at = 0; at < rows * columns; ++at) {
      const Index first = at - at % columns;
      ASSERT_EQ(output[at], truths[mask_repeats ? first : at] != 0
                                ? chosen[chosen_repeats ? first : at]
                                : otherwise[at % columns]);
    }
  }
}

void check_product(const Kernels& kernels, Index rows, Index depth, Index columns) {
  SCOPED_TRACE(to_string({rows, depth, columns}));
  const auto left = noise(rows * depth, 1);
  const auto right = noise(depth * columns, 2);
  const auto bias = noise(columns, 3);
  const auto residual = noise(rows * columns, 4);
  const Panels panels = kernels.plan_panels(depth, depth, columns);
  std::vector<float> packed(panels.size);
  std::vector<float> output(rows * columns);
  kernels.pack(panels, right.data(), 1, depth, nullptr, packed.data());
  const Product product{
      .rows = rows,
      .left = {left.data(), depth},
      .weights = packed.data(),
      .panels = panels,
      .columns = {0, columns},
      .bias = bias.data(),
      .residual = {residual.data(), columns},
      .residual_first = columns % 2 == 0,
      .epilogue = {columns % 3 == 0 ? Function::gelu : Function::hard_swish, 0.2F},
      .output = {output.data(), columns}};
  kernels.multiply(product);
  for (Index at = 0; at < rows * columns; ++at) {
    double sum = bias[at % columns];
    for (Index k = 0; k < depth; ++k) {
      sum += double{left[at / columns * depth + k]} * right[at % columns * depth + k];
    }
    const double wanted = product.residual_first ? reference(product.epilogue, sum + residual[at])
                                                 : reference(product.epilogue, sum) + residual[at];
    ASSERT_NEAR(output[at], wanted, 2e-6 + 2e-7 * depth);
  }
}

TEST_P(EachKernel, MultipliesEveryShapeOfTile) {
  for (Index columns = 1; columns <= 100; ++columns) {
    check_product(kernels_, 1 + columns % 17, columns % 5 * 9, columns);
  }
}

TEST_P(EachKernel, MultipliesInSeveralBlocksOfDepth) {
  check_product(kernels_, 7, 7002, 24);
  check_product(kernels_, 3, 3501, 65);
}

void check_depthwise(const Kernels& kernels, const Slide& slide) {
  const Index channels = slide.channels;
  const auto input = noise(slide.input_width * channels, 1);
  const auto weights = noise(slide.size * channels, 2);
  const auto bias = noise(channels, 3);
  std::vector<float> output(slide.output_width * channels);
  const float* rows = input.data();
  const WindowRow row{slide, &rows, 1, weights.data(), bias.data(), {}, output.data()};
  kernels.depthwise(&row, 1);
  for (Index at = 0; at < std::ssize(output); ++at) {
    const Index channel = at % channels;
    double sum = bias[channel];
    for (Index tap = 0; tap < slide.size; ++tap) {
      const Index x = at / channels * slide.stride - slide.pad + tap;
      if (x >= 0 && x < slide.input_width) {
        sum += input[x * channels + channel] * weights[tap * channels + channel];
      }
    }
    ASSERT_NEAR(output[at], sum, 1e-5) << to_string({channels, slide.size, slide.stride});
  }
}

TEST_P(EachKernel, ConvolvesDepthwiseUpToTheEdges) {
  for (const Index channels : {1, 7, 16, 21, 70}) {
    for (const Index size : {2, 3, 5, 7}) {
      for (const Index stride : {1, 2}) {
        const Index width = 30 + channels % 9;
        const Index outputs = (width + size / 2 * 2 - size) / stride + 1;
        check_depthwise(kernels_, {channels, width, outputs, size, stride, 1, size / 2});
      }
    }
  }
}

TEST_P(EachKernel, NormalisesRowsOfAnyLength) {
  for (Index size = 1; size < 70; ++size) {
    std::vector<float> input = noise(size);
    std::vector<float> softmax(size);
    std::vector<float> normal(size);
    double mean = 0;
    double total = 0;
    double variance = 0;
    // So low that a softmax which forgot the maximum would have nothing left.
    for (float& value : input) mean += (value = 8 * value - 200) / size;
    for (const float value : input) total += std::exp(value - mean);
    for (const float value : input) variance += (value - mean) * (value - mean) / size;
    kernels_.softmax({input.data()}, {softmax.data()}, 1, size, false);
    kernels_.normalise({.input = input.data(), .epsilon = 1, .output = normal.data()}, 1, size);
    for (Index at = 0; at < size; ++at) {
      ASSERT_NEAR(softmax[at], std::exp(input[at] - mean) / total, 1e-6);
      ASSERT_NEAR(normal[at], (input[at] - mean) / std::sqrt(variance + 1), 1e-4);
    }
  }
}

TEST_P(EachKernel, Transposes) {
  for (const Index rows : {1, 3, 4, 19}) {
    const Index columns = 38 - rows;
    const auto input = noise(rows * columns);
    std::vector<float> output(input.size());
    kernels_.transpose({input.data(), columns}, {output.data(), rows}, rows, columns);
    for (Index at = 0; at < rows * columns; ++at) {
      ASSERT_EQ(output[at % columns * rows + at / columns], input[at]);
    }
  }
}

}  // namespace
}  // namespace mortar::fast_cpu
