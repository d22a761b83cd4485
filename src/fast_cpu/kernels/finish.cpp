// From a tile of sums to a product's results.

#include "fast_cpu/kernels/functions.hpp"
#include "fast_cpu/kernels/integers.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

/// Some neighbouring vectors of one row. Only a lone one may hold fewer than `lanes` columns.
template <int vectors>
struct Piece {
  const Finishing& job;
  Index row;
  Index column;
  Index count;
  Vector values[vectors];

  HWY_INLINE Index some() const { return vectors == 1 ? count : lanes; }
  HWY_INLINE float* sums() const {
    return static_cast<float*>(job.sums) + row * tile_columns + column;
  }

  template <typename Change>
  HWY_INLINE void each(const Change& change) {
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) values[v] = change(values[v], v * lanes);
  }

  HWY_INLINE void load_sums() {
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) values[v] = load(sums() + v * lanes);
  }

  HWY_INLINE void store_floats(float* to, Index columns) const {
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) store(values[v], to + v * lanes, columns);
  }

  /// Leaves integers in the bits of the values.
  HWY_INLINE void correct() {
    each([&](Vector bits, Index at) MORTAR_LAMBDA {
      const IntVector offset = load_ints(job.terms->offsets + column + at);
      return hn::BitCast(floats, hn::Add(hn::BitCast(ints, bits), offset));
    });
    if (job.row_totals == nullptr) return;
    const IntVector total = hn::Set(ints, job.row_totals[row]);
    each([&](Vector bits, Index at) MORTAR_LAMBDA {
      const IntVector excess = hn::Mul(total, load_ints(job.zero_points + column + at));
      return hn::BitCast(floats, hn::Sub(hn::BitCast(ints, bits), excess));
    });
  }

  HWY_INLINE void add_residual() {
    if (job.residual_bytes) {
      const auto* from = reinterpret_cast<const std::uint8_t*>(job.residual.row(row)) + column;
      const Quantisation how = *job.residual_bytes;
      return each([&](Vector value, Index at) MORTAR_LAMBDA {
        return hn::MulAdd(steps_of(from + at, some(), how), splat(how.scale), value);
      });
    }
    const auto* from = reinterpret_cast<const float*>(job.residual.row(row)) + column;
    each([&](Vector value, Index at)
             MORTAR_LAMBDA { return hn::Add(value, load(from + at, some())); });
  }

  HWY_INLINE void before_epilogue() {
    load_sums();
    if (job.sum_type == Type::int32) {
      correct();
      each([](Vector bits, Index)
               MORTAR_LAMBDA { return hn::ConvertTo(floats, hn::BitCast(ints, bits)); });
    }
    const ColumnTerms& terms = *job.terms;
    if (job.row_scales != nullptr) {
      // The row's scale comes last, since it is the one that may be huge.
      const Vector scale = splat(job.row_scales[row]);
      each([&](Vector value, Index at) MORTAR_LAMBDA {
        return hn::MulAdd(hn::Mul(value, load(terms.scales + column + at)), scale,
                          load(terms.bias + column + at));
      });
    } else {
      each([&](Vector value, Index at) MORTAR_LAMBDA {
        return hn::MulAdd(value, load(terms.scales + column + at), load(terms.bias + column + at));
      });
    }
    if (job.step != 0) {
      each([&](Vector value, Index) MORTAR_LAMBDA {
        return hn::Mul(hn::Sub(round_within(value, job.steps), splat(rounding_addend)),
                       splat(job.step));
      });
    }
    if (job.residual.data != nullptr && job.residual_first) add_residual();
  }

  HWY_INLINE void after_epilogue(float steps_per_unit) {
    if (job.residual.data != nullptr && !job.residual_first) add_residual();
    if (job.output_type == Type::float32) {
      return store_floats(reinterpret_cast<float*>(job.output.row(row)) + column, some());
    }
    auto* to = reinterpret_cast<std::uint8_t*>(job.output.row(row)) + column;
    const Quantisation how = job.output_bytes;
    IntVector results[vectors];
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) {
      results[v] = to_byte(hn::Mul(values[v], splat(steps_per_unit)), how);
    }
    store_narrowed(results, how.flip(), to, some());
  }
};

template <int vectors>
HWY_NOINLINE void finish_columns(const Finishing& given, Index column, Index count) {
  // Nothing that is stored can change a copy, so its members stay in registers.
  const Finishing job = given;
  const bool in_registers = runs_in_registers(job.epilogue);
  const float steps_per_unit = 1 / job.output_bytes.scale;
  for (Index row = 0; row < job.rows && !in_registers; ++row) {
    Piece<vectors> piece{job, row, column, count, {}};
    piece.before_epilogue();
    piece.store_floats(piece.sums(), lanes);
  }
  if (!in_registers) {
    float* first = static_cast<float*>(job.sums) + column;
    activate(given.epilogue, {first, tile_columns}, {first, tile_columns}, job.rows,
             vectors * lanes);
  }
  for (Index row = 0; row < job.rows; ++row) {
    Piece<vectors> piece{job, row, column, count, {}};
    if (in_registers) {
      piece.before_epilogue();
      finish(job.epilogue, piece.values);
    } else {
      piece.load_sums();
    }
    piece.after_epilogue(steps_per_unit);
  }
}

void store_integers(const Finishing& job) {
  for (Index row = 0; row < job.rows; ++row) {
    for (Index column = 0; column < job.columns; column += lanes) {
      Piece<1> piece{job, row, column, lanes_at(column, job.columns), {}};
      piece.load_sums();
      piece.correct();
      hn::StoreN(hn::BitCast(ints, piece.values[0]), ints,
                 reinterpret_cast<std::int32_t*>(job.output.row(row)) + column, piece.count);
    }
  }
}

}  // namespace

void finish_sums(const Finishing& job) {
  if (job.output_type == Type::int32) return store_integers(job);
  Index column = 0;
  for (; column + 4 * lanes <= job.columns; column += 4 * lanes) {
    finish_columns<4>(job, column, lanes);
  }
  if (column + 2 * lanes <= job.columns) {
    finish_columns<2>(job, column, lanes);
    column += 2 * lanes;
  }
  for (; column < job.columns; column += lanes) {
    finish_columns<1>(job, column, lanes_at(column, job.columns));
  }
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
