#pragma once

#include <vector>

#include "fast_cpu/plan/planner.hpp"

namespace mortar::fast_cpu {

/// No more rows than this read the right side of a product where it lies, and do not pack it.
constexpr Index few_queries = 3;

/// For rows of scores: an odd number of cache lines, so that a tile does not compete for one set.
inline Index pitch_for(Index columns) {
  return round_up(columns, 2 * floats_per_line) + floats_per_line;
}

/// A product of two stacks of matrices. It grows into attention by taking on whatever follows it:
/// scales and masks, a softmax, more masks, and a second product. So attention is recognised
/// however it is spelt, and its scores exist only a few rows at a time.
class Products final : public Step {
 public:
  /// The operands have one stack of matrices, and the left one has contiguous rows.
  Products(const Kernels& kernels, const Tensor& left, const Tensor& right, Precision precision);

  /// A right side of floats or halves as a step wants it for so many rows on the left. That is not
  /// a copy in which matrices are repeated, and it is halves only if it is read where it lies.
  static Tensor right_side(Planner& planner, Tensor right, Index rows);

  /// The step that makes `scores`, if it can still take on more.
  static Products* making(Planner& planner, const Tensor& scores);

  bool absorb_epilogue(const Epilogue& epilogue) override;
  std::optional<Tensor> absorb(Planner& planner, Arithmetic arithmetic, const Tensor& result,
                               const Tensor& other) override;
  /// Sets the scores to `fill` where the mask is `wanted`. Returns the input to be added.
  Tensor absorb_fill(Planner& planner, const Tensor& mask, bool wanted, float fill);
  bool absorb_softmax(bool zeroes_nan);
  /// `values` has the stack of `scores`. Returns the result, or nothing if there was no softmax.
  std::optional<Tensor> absorb_values(Planner& planner, const Tensor& scores, const Tensor& values);

  void run(const Call& call) const override;

 private:
  /// Reshaping may regroup the stack from one operand to the next, but a matrix keeps its number.
  struct Matrices {
    Dims dims;
    Dims strides;
    Type type = Type::float32;

    Index start(Index matrix) const;
    Index row_stride() const { return strides.end()[-2]; }
    Index column_stride() const { return dims.back() == 1 ? 0 : strides.back(); }
  };

  struct Adjustment {
    enum class Kind : std::uint8_t { epilogue, arithmetic, fill } kind;
    Epilogue epilogue;
    Arithmetic arithmetic = Arithmetic::add;
    Index input = unknown;
    bool wanted = false;
    float fill = 0;
  };

  Tensor add_operand(Planner& planner, const Tensor& operand, Adjustment adjustment);
  void plan_work();
  bool packs(Index input) const;
  bool in_bfloats(Index input, const Panels& panels) const;
  Index packed_floats(Index input, const Panels& panels) const;
  void pack(const Call& call, Index input, const Panels& panels, Index matrix, float* packed) const;
  void multiply(const Call& call, Index input, Index matrix, const Product& product) const;
  template <typename Element>
  Strided<const Element> rows_of(const Call& call, Index input, Index matrix, Index first) const;
  void adjust(const Call& call, const Adjustment& adjustment, Index matrix, Range queries,
              Target scores) const;
  void attend(const Call& call, Index matrix, Range queries) const;

  const Kernels& kernels_;
  std::vector<Matrices> inputs_;
  Matrices output_;
  Dims left_order_;
  Index matrices_;
  Index queries_;
  Panels keys_;
  Epilogue epilogue_;  ///< before the adjustments
  std::vector<Adjustment> adjustments_;
  bool has_softmax_ = false;
  std::size_t before_softmax_ = 0;  ///< of the adjustments
  bool zeroes_nan_ = false;
  bool has_values_ = false;  ///< as the last input
  Panels values_;
  Precision precision_;
  Index tile_rows_;
  Index block_ = 0;  ///< queries at a time
  /// Where the scratch holds these, after the keys.
  Index values_at_ = 0;
  Index scores_at_ = 0;
  Index spare_at_ = 0;
};

}  // namespace mortar::fast_cpu
