#pragma once

#include "fast_cpu/steps/reduction.hpp"

namespace mortar::fast_cpu {

struct Normalisation {
  float epsilon = 0;
  bool centres = true;  ///< otherwise it divides by the root of the mean square
};

/// Along the last axis of a dense tensor, then times `scale` and plus `shift`. Those are dense and
/// as long as that axis, or do not exist.
Tensor normalise_rows(Planner& planner, const Normalisation& how, const Tensor& input,
                      const Tensor& scale, const Tensor& shift);

/// `(x - centre) * factor` normalises a column. Both have the shape Columns::reduced_dims().
struct Statistics {
  Tensor centre;
  Tensor factor;
};

/// Each `together` neighbouring columns count as one.
Statistics measure_columns(Planner& planner, const Normalisation& how, const Columns& input,
                           Index together);

}  // namespace mortar::fast_cpu
