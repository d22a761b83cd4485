#include "fast_cpu/steps/reduction.hpp"

namespace mortar::fast_cpu {

namespace {

class Sums final : public Step {
 public:
  Sums(const Kernels& kernels, const Columns& input, bool averages)
      : Step(input.reduced_dims()),
        kernels_(kernels),
        height_(input.height()),
        width_(input.width()),
        // The runtime gives zero for the mean of nothing.
        divisor_(averages ? std::max<Index>(height_, 1) : 1) {
    const bool keeps_rows = input.span.begin >= row_axes(dims);
    matrices_per_row_ = keeps_rows ? product(dims, row_axes(dims), input.span.begin) : 1;
    number_work(keeps_rows ? rows : input.matrices(), matrices_per_row_ * height_ * width_ / 2);
    streams = keeps_rows;
  }

  std::optional<Range> input_rows(Index /*input*/, Range wanted) const override {
    return streams ? std::optional(wanted) : std::nullopt;
  }

  void run(const Call& call) const override {
    if (!streams) {
      return add_up(call.inputs[0].data() + call.rows.begin * height_ * width_,
                    call.output.data() + call.rows.begin * width_, call.rows.size());
    }
    for_each_stretch(call, every_input, [&](Range stretch) {
      add_up(call.inputs[0].row(stretch.begin), call.output.row(stretch.begin),
             stretch.size() * matrices_per_row_);
    });
  }

 private:
  void add_up(const float* input, float* output, Index matrices) const {
    if (width_ == 1) return kernels_.row_sums(input, divisor_, output, matrices, height_);
    for (Index matrix = 0; matrix < matrices; ++matrix) {
      kernels_.column_sums({input + matrix * height_ * width_, width_}, nullptr, divisor_,
                           output + matrix * width_, height_, width_);
    }
  }

  const Kernels& kernels_;
  Index height_;
  Index width_;
  float divisor_;
  Index matrices_per_row_ = 1;
};

}  // namespace

Columns::Columns(Planner& planner, const Tensor& input, const Dims& axes, bool innermost)
    : order(memory_order(input)) {
  const auto is_kept = [&](Index axis) { return std::ranges::count(axes, axis) == 0; };
  const auto is_idle = [&](Index axis) { return !is_kept(axis) || input.dims[axis] == 1; };
  auto first = std::ranges::find_if_not(order, is_kept);
  auto last = std::find_if_not(order.rbegin(), std::make_reverse_iterator(first), is_kept).base();
  if (!std::all_of(first, innermost ? order.end() : last, is_idle)) {
    Dims reduced = order;
    std::erase_if(reduced, is_kept);
    std::erase_if(order, std::not_fn(is_kept));
    first = order.insert(order.end(), reduced.begin(), reduced.end());
    last = order.end();
  }
  span = {first - order.begin(), last - order.begin()};
  stored = planner.dense(transposed(input, order));
}

Dims Columns::reduced_dims() const {
  Dims dims = stored.dims;
  std::fill(dims.begin() + span.begin, dims.begin() + span.end, 1);
  return dims;
}

Tensor Columns::as_rows(Planner& planner) const {
  Dims dims(stored.dims.begin(), stored.dims.begin() + span.begin);
  dims.push_back(height());
  return planner.reshaped(stored, dims);
}

Tensor Columns::restore(Planner& planner, const Tensor& result, const Dims& dims) const {
  return transposed(planner.reshaped(result, dims), inverse_order(order));
}

Tensor reduce(Planner& planner, const Tensor& input, const Dims& axes, bool averages) {
  const Columns columns(planner, input, axes);
  // An image is summed along its rows first, which streams and which threads can share.
  if (input.rank() == 4 && axes.size() == 2 && columns.span.begin == 1 && columns.span.end == 3) {
    const Tensor rows = reduce(planner, input, {columns.order[2]}, averages);
    return reduce(planner, rows, {columns.order[1]}, averages);
  }
  const Tensor sums = planner.add<Sums>({columns.stored}, planner.kernels(), columns, averages);
  return columns.restore(planner, sums, sums.dims);
}

}  // namespace mortar::fast_cpu
