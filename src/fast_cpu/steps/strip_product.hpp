#pragma once

#include <optional>
#include <vector>

#include "fast_cpu/kernels/quantised.hpp"
#include "fast_cpu/steps/strips.hpp"

namespace mortar::fast_cpu {

/// A scale and a shift for each of a layer's outputs, listed as Strips says.
struct OutputTerms {
  OutputTerms() = default;
  OutputTerms(const Weights& weights, const Strips& strips);

  std::vector<float> scales;
  std::vector<float> bias;
};

/// What a product with strips is made from. All of it outlives the step.
struct StripLayer {
  const Kernels& kernels;
  const Strips& strips;
  const OutputTerms& terms;
};

/// A product with weights in strips, which sums one tile at a time and finishes it while it is in
/// the cache. It takes on what a quantised model does next, however that is spelt: an integer bias,
/// the cast to float, scales and shifts, an activation, a residual, and quantising the result.
class StripProduct : public Step {
 public:
  // Each of these returns the result if the step that makes `x` has taken the work on.

  static std::optional<Tensor> add_offsets(Planner& planner, const Tensor& x, const Tensor& other);
  static std::optional<Tensor> cast_to_floats(Planner& planner, const Tensor& x);
  static std::optional<Tensor> quantise(Planner& planner, const Tensor& x, const Quantisation& how);
  static std::optional<Tensor> dequantise(Planner& planner, const Tensor& x,
                                          const Quantisation& how);

  bool absorb_epilogue(const Epilogue& epilogue) override;
  std::optional<Tensor> absorb(Planner& planner, Arithmetic arithmetic, const Tensor& result,
                               const Tensor& other) override;
  std::optional<Range> input_rows(Index input, Range wanted) const override;
  void run(const Call& call) const final;

 protected:
  /// Pixels of one group that follow each other in the output. They count on from the start of
  /// `row`.
  struct Piece {
    Index row = 0;
    Range pixels;
    Index group = 0;
  };

  /// Some of a piece's pixels, by some of its strips.
  struct Tile {
    Range pixels;  ///< within the piece
    Index column = 0;
    Index strips = 0;
    std::span<const std::byte> ahead;
  };

  /// The result has `x`'s shape, or the geometry's. The step's own inputs come first.
  StripProduct(const StripLayer& layer, const Tensor& x, const Geometry* geometry, Index inputs,
               Type result);

  /// Chooses the bands, the parts and `most_pixels_`, for so much scratch a pixel.
  void plan_work(double cost_per_operation, Index bytes_per_pixel, Index other_bytes = 0);
  template <typename Element = std::uint8_t>
  Element* own_scratch(const Call& call, Index offset = 0) const {
    return reinterpret_cast<Element*>(reinterpret_cast<std::byte*>(call.scratch) + common_bytes +
                                      offset);
  }

  /// Puts into the scratch what all of the piece's tiles read.
  virtual void prepare(const Call& call, const Piece& piece) const = 0;
  /// Is called before the first tile of each column, and may change the terms.
  virtual void begin_columns(const Call& /*call*/, const Piece& /*piece*/, const Tile& /*tile*/,
                             ColumnTerms& /*terms*/) const {}
  /// Fills `finishing.sums`, and sets what else of it is particular to them.
  virtual void sum(const Call& call, const Piece& piece, const Tile& tile,
                   Finishing& finishing) const = 0;

  const Kernels& kernels_;
  const Strips& strips_;
  std::optional<Geometry> geometry_;
  Index pixels_per_row_;
  Index most_pixels_ = 0;  ///< in a piece
  Index tile_rows_;
  Index panel_;  ///< columns in a tile

 private:
  static constexpr Index sum_bytes = most_tile_rows * tile_columns * sizeof(float);
  static constexpr Index common_bytes = sum_bytes + sizeof(ColumnTerms);

  /// Arithmetic with a value for each column, from an input or else a number.
  struct Adjustment {
    enum class Kind : std::uint8_t { offset, multiply, add } kind;
    Index input = unknown;
    Index stride = 0;
    float number = 0;
  };

  static StripProduct* making(Planner& planner, const Tensor& x);
  bool is_affine() const;
  std::optional<Tensor> adjust(Adjustment::Kind kind, const Tensor& result, const Tensor& other);
  void list_terms(const Call& call, const Piece& piece, const Tile& tile, ColumnTerms& terms) const;
  void multiply(const Call& call, const Piece& piece) const;

  const OutputTerms& terms_;
  Index channels_;
  Index columns_per_part_ = 0;
  Index input_count_;
  std::vector<Adjustment> adjustments_;
  Index residual_input_ = unknown;
  Finishing finishing_;
};

}  // namespace mortar::fast_cpu
