#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>

#include <mortar/verification.hpp>

#include "support/text.hpp"

namespace mortar {
using detail::concat;
namespace {

constexpr double negligible_error = 1e-6;
/// Attention masks and banned tokens are written as -10000 or less. Left in, one such value would
/// set the scale for all the others.
constexpr double mask_value = -9999;

/// Running totals over the tensors of one output.
struct Tally {
  void add(double expected, double actual) {
    if (std::isfinite(expected) && std::isfinite(actual) && expected <= mask_value) {
      largest_masked_error = std::max(largest_masked_error, std::fabs(actual / expected - 1));
      return;
    }
    if (std::isfinite(expected)) largest_expected = std::max(largest_expected, std::fabs(expected));
    if (std::isfinite(actual)) largest_actual = std::max(largest_actual, std::fabs(actual));
    if (std::isfinite(expected) && std::isfinite(actual)) {
      largest_error = std::max(largest_error, std::fabs(actual - expected));
    } else if (actual != expected && !(std::isnan(actual) && std::isnan(expected))) {
      mismatch = std::isnan(actual)   ? "has NaN where the CPU has none"
                 : std::isinf(actual) ? "has an infinity where the CPU has another value"
                                      : "is finite where the CPU has NaN or an infinity";
    }
  }

  /// Indices and labels are right or wrong, however near they are.
  void add_labels(const TensorBase& expected, const TensorBase& actual) {
    labels += expected.size();
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const double error = std::fabs(actual.number_at(i) - expected.number_at(i));
      largest_error = std::max(largest_error, error);
      wrong_labels += error > 0 ? 1 : 0;
    }
  }

  template <class T>
  void add_complex(const TensorBase& expected, const TensorBase& actual) {
    const auto want = expected.view<std::complex<T>>().data();
    const auto got = actual.view<std::complex<T>>().data();
    for (std::size_t i = 0; i < want.size(); ++i) {
      add(want[i].real(), got[i].real());
      add(want[i].imag(), got[i].imag());
    }
  }

  void add(const TensorBase& expected, const TensorBase& actual) {
    if (expected.type() != actual.type() || expected.shape() != actual.shape()) {
      mismatch = concat("is ", describe(actual), " where the CPU gives ", describe(expected));
    } else if (expected.is<std::string>()) {
      if (!std::ranges::equal(expected.view<std::string>().data(),
                              actual.view<std::string>().data())) {
        mismatch = "has other strings than the CPU gives";
      }
    } else if (expected.is<std::int32_t>() || expected.is<std::int64_t>() || expected.is<bool>()) {
      add_labels(expected, actual);
    } else if (expected.is<std::complex<float>>()) {
      add_complex<float>(expected, actual);
    } else if (expected.is<std::complex<double>>()) {
      add_complex<double>(expected, actual);
    } else {
      for (std::size_t i = 0; i < expected.size(); ++i)
        add(expected.number_at(i), actual.number_at(i));
    }
  }

  void add_value(const Value& expected, const Value& actual) {
    const ValueKind kind = expected.kind();
    if (kind != actual.kind() ||
        (kind == ValueKind::sequence && expected.items().size() != actual.items().size())) {
      mismatch = concat("is ", describe(actual), " where the CPU gives ", describe(expected));
    } else if (kind == ValueKind::tensor) {
      add(expected.tensor(), actual.tensor());
    } else if (kind == ValueKind::map) {
      Tally keys;
      keys.add(expected.keys(), actual.keys());
      add(expected.values(), actual.values());
      if (!keys.mismatch.empty() || keys.largest_error > 0)
        mismatch = "has other keys than the CPU gives";
    } else if (kind == ValueKind::sequence) {
      for (std::size_t i = 0; i < expected.items().size(); ++i)
        add_value(expected.items()[i], actual.items()[i]);
    }
  }

  double largest_expected = 0;
  double largest_actual = 0;
  double largest_error = 0;
  double largest_masked_error = 0;
  std::size_t labels = 0;
  std::size_t wrong_labels = 0;
  std::string mismatch;
};

OutputDifference judge(const std::string& name, const Tally& tally, double tolerance) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (!tally.mismatch.empty()) return {name, infinity, infinity, tally.mismatch};

  if (tally.labels > 0) {
    const double share =
        static_cast<double>(tally.wrong_labels) / static_cast<double>(tally.labels);
    const std::string problem =
        concat("differs from the CPU's in ", tally.wrong_labels, " of ", tally.labels, " elements");
    return {name, tally.largest_error, share, share > tolerance ? problem : ""};
  }
  if (tally.largest_masked_error > tolerance) {
    return {name, tally.largest_error, tally.largest_masked_error,
            "differs from the CPU's where that is -10000 or less"};
  }

  const double relative = tally.largest_error / std::max(tally.largest_expected, negligible_error);
  std::ostringstream problem;
  problem.precision(3);
  if (relative > tolerance && tally.largest_error > negligible_error) {
    if (tally.largest_actual < tally.largest_expected / 1000) {
      problem << "is near zero: its largest value is " << tally.largest_actual
              << " where the CPU's is " << tally.largest_expected;
    } else {
      problem << "differs from the CPU's by up to " << tally.largest_error << ", which is "
              << relative << " of its largest value; the tolerance is " << tolerance;
    }
  }
  return {name, tally.largest_error, relative, problem.str()};
}

}  // namespace

std::vector<OutputDifference> compare_outputs(const Outputs& expected, const Outputs& actual,
                                              double tolerance) {
  if (std::isnan(tolerance) || tolerance < 0) {
    detail::fail(ErrorCode::invalid_argument, "the tolerance is ", tolerance,
                 "; expected 0 or more");
  }
  std::vector<OutputDifference> differences;
  for (const auto& [name, value] : expected) {
    Tally tally;
    if (const Value* other = actual.find(name)) {
      tally.add_value(value, *other);
    } else {
      tally.mismatch = "is missing";
    }
    differences.push_back(judge(name, tally, tolerance));
  }
  return differences;
}

}  // namespace mortar
