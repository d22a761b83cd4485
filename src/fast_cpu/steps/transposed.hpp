#pragma once

#include "fast_cpu/steps/convolution.hpp"

namespace mortar::fast_cpu {

// Transposed convolution. Both return the result as Image stores it.

/// With weights from WeightStore::pack_cells().
Tensor convolve_cells(Planner& planner, const Layer& layer, const Image& image);

/// With weights from WeightStore::pack_matrices(), for any window and groups.
Tensor convolve_phases(Planner& planner, const Layer& layer, const Image& image);

}  // namespace mortar::fast_cpu
