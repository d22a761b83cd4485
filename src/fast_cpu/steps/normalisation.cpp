#include "fast_cpu/steps/normalisation.hpp"

#include <cmath>

namespace mortar::fast_cpu {

namespace {

class Normalised final : public Step {
 public:
  Normalised(const Kernels& kernels, Dims shape, const Normalisation& how, bool scales, bool shifts)
      : Step(std::move(shape)), kernels_(kernels), how_(how), scales_(scales), shifts_(shifts) {
    cost *= 3;
  }

  std::optional<Range> input_rows(Index input, Range wanted) const override {
    return input == 0 ? std::optional(wanted) : std::nullopt;
  }

  void run(const Call& call) const override {
    for_each_stretch(call, first_input, [&](Range stretch) {
      kernels_.normalise({.input = call.inputs[0].row(stretch.begin),
                          .centres = how_.centres,
                          .epsilon = how_.epsilon,
                          .scale = scales_ ? call.inputs[1].data() : nullptr,
                          .shift = shifts_ ? call.inputs.back().data() : nullptr,
                          .output = call.output.row(stretch.begin)},
                         stretch.size() * row_size / dims.back(), dims.back());
    });
  }

 private:
  const Kernels& kernels_;
  Normalisation how_;
  bool scales_;
  bool shifts_;
};

/// Cuts each matrix into pieces that stay in the cache for a second pass.
struct Pieces {
  Index matrices = 0;
  Index height = 0;
  Index width = 0;

  Index rows_in_each() const { return std::max<Index>(16 * 1024 / width, 64); }
  Index count() const { return divide_up(height, rows_in_each()); }
  Range rows_of(Index piece) const {
    return {piece * rows_in_each(), std::min((piece + 1) * rows_in_each(), height)};
  }
};

/// For each piece, the means of its columns and then their variances.
class Moments final : public Step {
 public:
  Moments(const Kernels& kernels, const Pieces& pieces, bool centres)
      : Step({pieces.matrices * pieces.count(), 2 * pieces.width}),
        kernels_(kernels),
        pieces_(pieces),
        centres_(centres) {
    number_work(rows, pieces.rows_in_each() * pieces.width);
  }

  void run(const Call& call) const override {
    const Index width = pieces_.width;
    for (Index piece = call.rows.begin; piece < call.rows.end; ++piece) {
      const Range some = pieces_.rows_of(piece % pieces_.count());
      const Index first = piece / pieces_.count() * pieces_.height + some.begin;
      const Source input{call.inputs[0].data() + first * width, width};
      float* means = call.output.row(piece);
      kernels_.column_sums(input, nullptr, some.size(), means, centres_ ? some.size() : 0, width);
      kernels_.column_sums(input, means, some.size(), means + width, some.size(), width);
    }
  }

 private:
  const Kernels& kernels_;
  Pieces pieces_;
  bool centres_;
};

/// Every matrix's centres, and then every matrix's factors.
class JoinedMoments final : public Step {
 public:
  JoinedMoments(const Pieces& pieces, Index together, float epsilon)
      : Step({2, pieces.matrices * pieces.width}),
        pieces_(pieces),
        together_(together),
        epsilon_(epsilon) {
    number_work(pieces.matrices * pieces.width / together, 4 * together * pieces.count());
  }

  void run(const Call& call) const override {
    const double count = static_cast<double>(pieces_.height) * together_;
    for (Index group = call.rows.begin; group < call.rows.end; ++group) {
      const Index first = group * together_;
      const double centre =
          total(call.inputs[0], first, [](double mean, double) { return mean; }) / count;
      const double squares = total(call.inputs[0], first, [&](double mean, double variance) {
        return variance + (mean - centre) * (mean - centre);
      });
      std::fill_n(call.output.row(0) + first, together_, static_cast<float>(centre));
      std::fill_n(call.output.row(1) + first, together_,
                  1 / std::sqrt(static_cast<float>(squares / count) + epsilon_));
    }
  }

 private:
  template <typename Term>
  double total(const View& moments, Index first, const Term& term) const {
    const Index width = pieces_.width;
    const Index pieces = pieces_.count();
    const Index each = pieces_.rows_in_each();
    const float* means = moments.row(first / width * pieces) + first % width;
    double sum = 0;
    for (Index piece = 0; piece < pieces; ++piece, means += 2 * width) {
      const Index weight = std::min(each, pieces_.height - piece * each);
      for (Index at = 0; at < together_; ++at) sum += weight * term(means[at], means[width + at]);
    }
    return sum;
  }

  Pieces pieces_;
  Index together_;
  float epsilon_;
};

}  // namespace

Tensor normalise_rows(Planner& planner, const Normalisation& how, const Tensor& input,
                      const Tensor& scale, const Tensor& shift) {
  Tensors inputs{input, scale, shift};
  std::erase_if(inputs, [](const Tensor& tensor) { return !tensor.exists(); });
  return planner.add<Normalised>(inputs, planner.kernels(), input.dims, how, scale.exists(),
                                 shift.exists());
}

Statistics measure_columns(Planner& planner, const Normalisation& how, const Columns& input,
                           Index together) {
  const Pieces pieces{input.matrices(), input.height(), input.width()};
  const Tensor moments =
      planner.add<Moments>({input.stored}, planner.kernels(), pieces, how.centres);
  const Tensor both = planner.add<JoinedMoments>({moments}, pieces, together, how.epsilon);
  const auto half = [&](Index which) {
    return planner.reshaped(sliced(both, 0, which, 1), input.reduced_dims());
  };
  return {half(0), half(1)};
}

}  // namespace mortar::fast_cpu
