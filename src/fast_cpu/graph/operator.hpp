#pragma once

#include <span>
#include <vector>

#include "fast_cpu/machine.hpp"
#include "fast_cpu/plan/tensor.hpp"

namespace mortar::fast_cpu {

class Planner;
class WeightStore;

/// What an operator must know of an input.
enum class Need : std::uint8_t {
  elements,  ///< in each run
  shape,     ///< and no element
  contents,  ///< while planning, since they decide the shape of the result
};

/// What becomes of a difference in the last bit of a float input.
enum class Rounding : std::uint8_t {
  absorbed,   ///< the operator's own rounding differs from the runtime's anyway
  passed_on,  ///< to the result
  amplified,  ///< by a step or a pole, such as that of a square root at zero
};

/// How large a tensor is likely to be, before any run has shown it.
struct Guess {
  double count = 1;
  /// It has a size other than the batch that the model leaves open, so `count` may be far too low.
  bool is_open = false;
};

struct Estimate {
  Guess result;        ///< each of them
  double runtime = 0;  ///< the time that the stock provider needs, in the unit of `costs`
  double own = 0;
  bool wants_channels_last = false;
  double multiply_adds = 0;  ///< in products
  Precision precision = Precision::exact;
};

/// What a node does. It knows no shape, and not even a rank, until it is planned.
class Operator {
 public:
  virtual ~Operator() = default;

  /// Works out the results for one set of shapes: as views of the inputs, or by giving the planner
  /// steps. Throws ShapeError if the inputs do not fit.
  virtual Tensors plan(Planner& planner, const Tensors& inputs) const = 0;

  virtual Estimate estimate(std::span<const Guess> inputs) const = 0;

  /// The planner refuses to show the contents of an input that is not declared here.
  virtual Need needs(Index /*input*/) const { return Need::elements; }

  /// Arithmetic whose rounding would be amplified is done exactly as the model writes it.
  virtual Rounding rounding(Index /*input*/) const { return Rounding::amplified; }

  /// Called once, at import, if the user has asked for a lower precision.
  virtual void allow(const Allowance& /*allowance*/) {}

  /// Called once, before any plan, and after that the runtime's constants are gone.
  virtual void pack(WeightStore& /*store*/) {}
};

Guess largest(std::span<const Guess> inputs);

/// For an operator that goes over a result of this size so many times.
inline Estimate in_passes(Guess result, double runtime, double own) {
  return {result, runtime * costs::runtime_pass * result.count,
          own * costs::pass * result.count + (own > 0 ? costs::step : 0)};
}

}  // namespace mortar::fast_cpu
