#include "fast_cpu/steps/bfloat_matrix.hpp"

#include "fast_cpu/steps/reduced_strips.hpp"
#include "fast_cpu/steps/window_rows.hpp"

namespace mortar::fast_cpu {

namespace {

constexpr Index sum_floats = most_tile_rows * tile_columns;

constexpr ColumnTerms unchanged = [] {
  ColumnTerms terms{};
  std::ranges::fill(terms.scales, 1);
  return terms;
}();

}  // namespace

BfloatMatrix::BfloatMatrix(const Kernels& kernels, const Panels& shape)
    : kernels_(kernels),
      depth_(shape.depth),
      columns_(shape.columns),
      bytes_(round_up(2 * depth_, kernels.dots->depth_unit)) {}

bool BfloatMatrix::suits(Index rows, const Panels& shape) {
  return rows >= 2 * strip_columns && std::min(shape.depth, shape.columns) >= 2 * strip_columns;
}

Index BfloatMatrix::packed_floats() const {
  return round_up(columns_, strip_columns) * bytes_ / quad;
}

Index BfloatMatrix::scratch(Index rows) const {
  return std::max(3 * strip_columns * bytes_ / quad,
                  sum_floats + round_up(rows, most_tile_rows) * row_pitch_for(bytes_) / quad);
}

void BfloatMatrix::pack(const float* matrix, Index depth_stride, Index column_stride, float* packed,
                        float* scratch) const {
  for (Index column = 0; column < columns_; column += strip_columns) {
    pack_bfloat_strip(kernels_, matrix + column * column_stride, depth_stride, column_stride,
                      depth_, std::min(strip_columns, columns_ - column), bytes_, scratch,
                      reinterpret_cast<std::byte*>(packed) + column * bytes_);
  }
}

void BfloatMatrix::multiply(const Product& product, float* scratch) const {
  const DotKernels& dots = *kernels_.dots;
  const Strided<std::uint8_t> left{reinterpret_cast<std::uint8_t*>(scratch + sum_floats),
                                   row_pitch_for(bytes_)};
  dots.to_bfloats(product.left, left, product.rows, depth_, bytes_);
  if (dots.prepare != nullptr) dots.prepare();
  Finishing finishing{.sums = scratch,
                      .sum_type = Type::float32,
                      .terms = &unchanged,
                      .residual = {nullptr, product.residual.pitch * quad},
                      .epilogue = product.epilogue,
                      .output = {nullptr, product.output.pitch * quad}};
  for (Index column = 0; column < columns_; column += tile_columns) {
    finishing.columns = std::min(tile_columns, columns_ - column);
    for (Index row = 0; row < product.rows; row += dots.tile_rows) {
      finishing.rows = std::min(dots.tile_rows, product.rows - row);
      dots.sum_bfloats(
          {.rows = finishing.rows,
           .strips = divide_up(finishing.columns, strip_columns),
           .depth = bytes_,
           .left = {left.row(row), left.pitch},
           .weights = reinterpret_cast<const std::byte*>(product.weights) + column * bytes_,
           .sums = scratch});
      if (product.residual.data != nullptr) {
        finishing.residual.data =
            reinterpret_cast<const std::byte*>(product.residual.row(row) + column);
      }
      finishing.output.data = reinterpret_cast<std::byte*>(product.output.row(row) + column);
      kernels_.quantised->finish(finishing);
    }
  }
}

}  // namespace mortar::fast_cpu
