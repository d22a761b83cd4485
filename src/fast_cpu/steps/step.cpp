#include "fast_cpu/steps/step.hpp"

#include <utility>

namespace mortar::fast_cpu {

namespace {
/// Fewer floats than this do not repay the cost of a call.
constexpr Index floats_per_call = 4096;
}  // namespace

Step::Step(Dims result, Type result_type) : dims(std::move(result)), type(result_type) {
  check_size(dims);
  row_size = fast_cpu::row_size(dims);
  number_work(row_count(dims), row_size);
  streams = true;
}

void Step::number_work(Index count, Index size) {
  rows = count;
  streams = false;
  period = std::max<Index>(count, 1);
  cost = costs::pass * count * size;
  set_band(divide_up(floats_per_call, std::max<Index>(size, 1)));
}

void Step::set_band(Index wanted) {
  band = divide_up(period, std::max<Index>(period / std::max<Index>(wanted, 1), 1));
}

Range Step::band_rows(Index index) const {
  const Index per_period = divide_up(period, band);
  const Index start = index / per_period * period;
  const Index first = index % per_period * band;
  return {start + first, start + std::min(first + band, period)};
}

Index Step::round_to_band(Index row) const {
  if (band == 1) return row;
  const Index within = row % period;
  return row - within + std::min(round_up(within, band), period);
}

}  // namespace mortar::fast_cpu
