// The table of one instruction set's kernels.

#include "fast_cpu/kernels/integers.hpp"

namespace mortar::fast_cpu {

extern const DotKernels MORTAR_ISA_DOTS;
extern const Kernels MORTAR_ISA_KERNELS;
constinit const Kernels MORTAR_ISA_KERNELS{
    .name = HWY_STR(MORTAR_ISA),
    .lanes = MORTAR_ISA::lanes,
    .dots = &MORTAR_ISA_DOTS,
    .quantised = &MORTAR_ISA::quantised_kernels,
    .plan_panels = MORTAR_ISA::plan_panels,
    .pack = MORTAR_ISA::pack,
    .multiply = MORTAR_ISA::multiply,
    .depthwise = MORTAR_ISA::depthwise,
    .max_pool = MORTAR_ISA::max_pool,
    .average_pool = MORTAR_ISA::average_pool,
    .winograd_input = MORTAR_ISA::winograd_input,
    .winograd_output = MORTAR_ISA::winograd_output,
    .sequence_input = MORTAR_ISA::sequence_input,
    .sequence_output = MORTAR_ISA::sequence_output,
    .winograd_filters = MORTAR_ISA::winograd_filters,
    .activate = MORTAR_ISA::activate,
    .combine = MORTAR_ISA::combine,
    .select = MORTAR_ISA::select,
    .standardise = MORTAR_ISA::standardise,
    .mix = MORTAR_ISA::mix,
    .softmax = MORTAR_ISA::softmax,
    .exponentiate = MORTAR_ISA::exponentiate,
    .normalise = MORTAR_ISA::normalise,
    .row_sums = MORTAR_ISA::row_sums,
    .column_sums = MORTAR_ISA::column_sums,
    .dot_rows = MORTAR_ISA::dot_rows,
    .weigh_rows = MORTAR_ISA::weigh_rows,
    .rotate = MORTAR_ISA::rotate,
    .widen = MORTAR_ISA::widen,
    .narrow = MORTAR_ISA::narrow,
    .copy = MORTAR_ISA::copy,
    .transpose = MORTAR_ISA::transpose,
    .gather_pixels = MORTAR_ISA::gather_pixels,
    .blend_pixels = MORTAR_ISA::blend_pixels,
};

}  // namespace mortar::fast_cpu
