// What a decoder does with its key-value cache, which may be in half precision.

#include "fast_cpu/kernels/simd.hpp"
#include "fast_cpu/kernels/streams.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

using Half = hwy::float16_t;
constexpr hn::Rebind<Half, Floats> halves;

HWY_INLINE Vector load_wide(const float* from, Index count) { return load(from, count); }

HWY_INLINE Vector load_wide(const Half* from, Index count) {
  if (HWY_LIKELY(count == lanes)) return hn::PromoteTo(floats, hn::LoadU(halves, from));
  Half padded[lanes] = {};
  std::copy_n(from, count, padded);
  return hn::PromoteTo(floats, hn::LoadU(halves, padded));
}

template <int count, typename Element>
HWY_INLINE void dot_some(const float* line, Strided<const Element> rows, Target output,
                         Index size) {
  Vector sums[count];
  MORTAR_UNROLL
  for (Vector& sum : sums) sum = zero();
  for_each_vector(size, [&](Index at, Index filled) MORTAR_LAMBDA {
    const Vector left = load(line + at, filled);
    MORTAR_UNROLL
    for (int row = 0; row < count; ++row) {
      sums[row] = hn::MulAdd(left, load_wide(rows.row(row) + at, filled), sums[row]);
    }
  });
  MORTAR_UNROLL
  for (int row = 0; row < count; ++row) *output.row(row) = sum_of(sums[row]);
}

template <typename Element>
void dot_all(const float* line, Strided<const Element> rows, float* output, Index count,
             Index size) {
  const Index apart = count / memory_streams;
  for (Index row = 0; row < apart; ++row) {
    dot_some<memory_streams, Element>(line, {rows.row(row), apart * rows.pitch},
                                      {output + row, apart}, size);
  }
  for (Index row = memory_streams * apart; row < count; ++row) {
    dot_some<1, Element>(line, {rows.row(row)}, {output + row}, size);
  }
}

/// Takes `vectors` vectors of each row at a time, and leaves the rest to narrower strips.
template <int vectors, typename Element>
void weigh_strips(const float* weights, Strided<const Element> rows, float* output, Index count,
                  Range columns) {
  for (; columns.size() >= (vectors > 1 ? vectors * lanes : 1); columns.begin += vectors * lanes) {
    const Index filled = vectors > 1 ? lanes : std::min(lanes, columns.size());
    Vector sums[vectors];
    MORTAR_UNROLL
    for (Vector& sum : sums) sum = zero();
    const Index apart = divide_up(count, memory_streams);
    for (Index first = 0; first < apart; ++first) {
      for (Index row = first; row < count; row += apart) {
        const Element* from = rows.row(row) + columns.begin;
        const Vector weight = splat(weights[row]);
        MORTAR_UNROLL
        for (int v = 0; v < vectors; ++v) {
          sums[v] = hn::MulAdd(weight, load_wide(from + v * lanes, filled), sums[v]);
        }
      }
    }
    MORTAR_UNROLL
    for (int v = 0; v < vectors; ++v) store(sums[v], output + columns.begin + v * lanes, filled);
  }
  if constexpr (vectors > 1) weigh_strips<vectors / 2>(weights, rows, output, count, columns);
}

template <typename Element>
Strided<const Element> rows_of(const CachedRows& rows) {
  return {static_cast<const Element*>(rows.data), rows.pitch};
}

}  // namespace

void dot_rows(const float* line, const CachedRows& rows, float* output) {
  if (rows.are_halves) return dot_all(line, rows_of<Half>(rows), output, rows.count, rows.size);
  dot_all(line, rows_of<float>(rows), output, rows.count, rows.size);
}

void weigh_rows(const float* weights, const CachedRows& rows, float* output) {
  const Range columns{0, rows.size};
  if (rows.are_halves) {
    return weigh_strips<8>(weights, rows_of<Half>(rows), output, rows.count, columns);
  }
  weigh_strips<8>(weights, rows_of<float>(rows), output, rows.count, columns);
}

void rotate(const float* input, const float* cosines, const float* sines, float* output,
            Index pairs, bool interleaves) {
  if (interleaves) {
    for (Index pair = 0; pair < pairs; ++pair) {
      const float x = input[2 * pair];
      const float y = input[2 * pair + 1];
      output[2 * pair] = x * cosines[pair] - y * sines[pair];
      output[2 * pair + 1] = y * cosines[pair] + x * sines[pair];
    }
    return;
  }
  for_each_vector(pairs, [&](Index at, Index count) MORTAR_LAMBDA {
    const Vector x = load(input + at, count);
    const Vector y = load(input + pairs + at, count);
    const Vector cosine = load(cosines + at, count);
    const Vector sine = load(sines + at, count);
    store(hn::Sub(hn::Mul(x, cosine), hn::Mul(y, sine)), output + at, count);
    store(hn::Add(hn::Mul(y, cosine), hn::Mul(x, sine)), output + pairs + at, count);
  });
}

void widen(const void* input, float* output, Index size) {
  for_each_vector(size, [&](Index at, Index count) MORTAR_LAMBDA {
    store(load_wide(static_cast<const Half*>(input) + at, count), output + at, count);
  });
}

void narrow(const float* input, void* output, Index size) {
  for_each_vector(size, [&](Index at, Index count) MORTAR_LAMBDA {
    Half rounded[lanes];
    hn::StoreU(hn::DemoteTo(halves, load(input + at, count)), halves, rounded);
    std::copy_n(rounded, count, static_cast<Half*>(output) + at);
  });
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
