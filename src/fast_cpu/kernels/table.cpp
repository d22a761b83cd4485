// The table of one instruction set's kernels.

#include "fast_cpu/kernels/simd.hpp"

namespace mortar::fast_cpu {

extern const Kernels MORTAR_ISA_KERNELS;
constinit const Kernels MORTAR_ISA_KERNELS{
    .name = HWY_STR(MORTAR_ISA),
    .lanes = MORTAR_ISA::lanes,
    .plan_panels = MORTAR_ISA::plan_panels,
    .pack = MORTAR_ISA::pack,
    .multiply = MORTAR_ISA::multiply,
    .depthwise = MORTAR_ISA::depthwise,
    .max_pool = MORTAR_ISA::max_pool,
    .average_pool = MORTAR_ISA::average_pool,
    .winograd_input = MORTAR_ISA::winograd_input,
    .winograd_output = MORTAR_ISA::winograd_output,
    .activate = MORTAR_ISA::activate,
    .combine = MORTAR_ISA::combine,
    .softmax = MORTAR_ISA::softmax,
    .layer_norm = MORTAR_ISA::layer_norm,
    .row_means = MORTAR_ISA::row_means,
    .column_means = MORTAR_ISA::column_means,
    .copy = MORTAR_ISA::copy,
    .transpose = MORTAR_ISA::transpose,
    .gather_pixels = MORTAR_ISA::gather_pixels,
    .blend_pixels = MORTAR_ISA::blend_pixels,
};

}  // namespace mortar::fast_cpu
