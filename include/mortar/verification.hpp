#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <mortar/signature.hpp>

namespace mortar {

struct RandomInputOptions {
  /// Whole shapes, by input name.
  std::map<std::string, Shape> shapes{};
  /// The size of a dynamic first axis.
  std::int64_t batch = 1;
  /// The size of any other dynamic axis.
  std::int64_t dynamic_size = 32;
  std::uint64_t seed = 0;
};

/// Made-up values for `session.inputs()`: floats in [0, 1), bytes over their range, and other
/// integers 0 or 1, which suits indices and masks.
MORTAR_API NamedValues random_inputs(std::span<const ValueInfo> inputs,
                                     const RandomInputOptions& options = {});

struct OutputDifference {
  std::string name;
  double max_error = 0;
  /// `max_error` over the expected output's largest magnitude, masks (-10000 or less) aside. For
  /// bool, int32 and int64, the share of elements that differ.
  double relative_error = 0;
  /// What is wrong, in words. Empty if the output is within tolerance.
  std::string problem;
};

/// One entry for each expected output, which messages call the CPU's. Errors up to 1e-6 always
/// pass.
MORTAR_API std::vector<OutputDifference> compare_outputs(const Outputs& expected,
                                                         const Outputs& actual, double tolerance);

/// Checks at load that a session's providers give what the stock CPU provider gives.
struct Verification {
  /// Each is run twice. With none, one is made by `random`.
  std::vector<NamedValues> samples{};
  RandomInputOptions random{};
  /// For `relative_error`. The default admits float16 and TF32 arithmetic. For fast-cpu on a model
  /// that quantizes its tensors, where rounding spreads, the default stands for 0.25.
  double tolerance = 1e-2;
};

}  // namespace mortar
