// Copying, transposing, resampling and packing.

#include "fast_cpu/kernels/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace mortar::fast_cpu::MORTAR_ISA {

namespace {

HWY_INLINE void copy_run(const float* from, float* to, Index size) {
  if (size < lanes) return store(load(from, size), to, size);
  for (Index at = 0; at + lanes < size; at += lanes) store(load(from + at), to + at);
  store(load(from + size - lanes), to + size - lanes);
}

void transpose_singly(Source input, Target output, Range rows, Range columns) {
  if (rows.size() < columns.size()) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index column = columns.begin; column < columns.end; ++column) {
        output.row(column)[row] = input.row(row)[column];
      }
    }
    return;
  }
  for (Index column = columns.begin; column < columns.end; ++column) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      output.row(column)[row] = input.row(row)[column];
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Four floats from `row`, then four from every fourth row below it.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_fours(Tag tag, Source input, Index row) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, input.row(row));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_fours(half, input, row + hn::MaxLanes(half)),
                       load_fours(half, input, row));
  }
}

/// Four columns of `height` rows. Interleaving works within each group of four lanes.
template <int height>
HWY_INLINE void transpose_block(Source input, Target output) {
  const hn::FixedTag<float, height> tag;
  const auto row0 = load_fours(tag, input, 0);
  const auto row1 = load_fours(tag, input, 1);
  const auto row2 = load_fours(tag, input, 2);
  const auto row3 = load_fours(tag, input, 3);
  const auto left02 = hn::InterleaveLower(tag, row0, row2);
  const auto left13 = hn::InterleaveLower(tag, row1, row3);
  const auto right02 = hn::InterleaveUpper(tag, row0, row2);
  const auto right13 = hn::InterleaveUpper(tag, row1, row3);
  hn::StoreU(hn::InterleaveLower(tag, left02, left13), tag, output.row(0));
  hn::StoreU(hn::InterleaveUpper(tag, left02, left13), tag, output.row(1));
  hn::StoreU(hn::InterleaveLower(tag, right02, right13), tag, output.row(2));
  hn::StoreU(hn::InterleaveUpper(tag, right02, right13), tag, output.row(3));
}
#else
template <int height>
void transpose_block(Source input, Target output) {
  transpose_singly(input, output, {0, height}, {0, 4});
}
#endif

/// Takes at least `height` rows and four columns. The last blocks overlap those before them.
template <int height>
void transpose_blocks(Source input, Target output, Index rows, Index columns) {
  // A strip of columns uses the whole of each cache line on both sides before it moves on.
  constexpr Index strip = 64;
  for (Index first = 0; first < columns; first += strip) {
    for (Index next_row = 0; next_row < rows; next_row += height) {
      const Index row = std::min(next_row, rows - height);
      for (Index next = first; next < std::min(first + strip, columns); next += 4) {
        const Index column = std::min(next, columns - 4);
        transpose_block<height>({input.row(row) + column, input.pitch},
                                {output.row(column) + row, output.pitch});
      }
    }
  }
}

/// The three planes of a colour image, which nearly every vision model starts with.
void interleave_three(Source input, float* output, Index columns) {
  Index at = 0;
  for (; at + lanes <= columns; at += lanes) {
    hn::StoreInterleaved3(load(input.row(0) + at), load(input.row(1) + at), load(input.row(2) + at),
                          floats, output + 3 * at);
  }
  transpose_singly(input, {output, 3}, {0, 3}, {at, columns});
}

HWY_INLINE Vector between(Vector from, Vector to, Vector fraction) {
  return hn::MulAdd(hn::Sub(to, from), fraction, from);
}

void pack_paired(Index depth, Index width, const float* weights, Index depth_stride,
                 Index column_stride, const float* scales, float* packed) {
  const Index pitch = round_up(2 * width, lanes);
  std::fill_n(packed, depth / 2 * pitch, 0.0F);
  for (Index column = 0; column < width; ++column) {
    const float scale = scales != nullptr ? scales[column] : 1;
    for (Index k = 0; k < depth; ++k) {
      packed[k / 2 * pitch + 2 * column + k % 2] =
          weights[k * depth_stride + column * column_stride] * scale;
    }
  }
}

}  // namespace

void copy(Source input, Target output, Index rows, Index columns) {
  if (columns == 0) return;
  for (Index row = 0; row < rows; ++row) copy_run(input.row(row), output.row(row), columns);
}

void transpose(Source input, Target output, Index rows, Index columns) {
  if (rows == 3 && output.pitch == 3) return interleave_three(input, output.data, columns);
  constexpr int tall = std::max<int>(lanes, 4);
  if (rows < 4 || columns < 4) {
    transpose_singly(input, output, {0, rows}, {0, columns});
  } else if (rows < tall) {
    transpose_blocks<4>(input, output, rows, columns);
  } else {
    transpose_blocks<tall>(input, output, rows, columns);
  }
}

void gather_pixels(const float* input, const Index* sources, float* output, Index pixels,
                   Index channels) {
  for (Index x = 0; x < pixels; ++x) {
    copy_run(input + sources[x] * channels, output + x * channels, channels);
  }
}

void blend_pixels(const float* upper, const float* lower, float fraction, const Index* sources,
                  const float* fractions, float* output, Index pixels, Index channels) {
  for (Index x = 0; x < pixels; ++x) {
    const Index left = sources[x] * channels;
    const Index right = fractions[x] > 0 ? left + channels : left;
    const Vector across = splat(fractions[x]);
    for (Index at = 0; at < channels; at += lanes) {
      const Index count = lanes_at(at, channels);
      const Vector top =
          between(load(upper + left + at, count), load(upper + right + at, count), across);
      const Vector bottom =
          between(load(lower + left + at, count), load(lower + right + at, count), across);
      store(between(top, bottom, splat(fraction)), output + x * channels + at, count);
    }
  }
}

void pack(const Panels& panels, const float* weights, Index depth_stride, Index column_stride,
          const float* scales, float* packed) {
  for (Index column = 0; column < panels.columns; column += panels.width) {
    const Index width = std::min(panels.width, panels.columns - column);
    const float* from = weights + column * column_stride;
    const float* factors = scales != nullptr ? scales + column : nullptr;
    const Target panel{packed + column * panels.depth, round_up(width, lanes)};
    if (panels.paired && column + width == panels.columns) {
      pack_paired(panels.depth, width, from, depth_stride, column_stride, factors, panel.data);
      return;
    }
    if (width < panel.pitch) std::fill_n(panel.data, panels.depth * panel.pitch, 0.0F);
    if (column_stride == 1) {
      copy({from, depth_stride}, panel, panels.depth, width);
    } else if (depth_stride == 1) {
      transpose({from, column_stride}, panel, width, panels.depth);
    } else {
      for (Index k = 0; k < panels.depth; ++k) {
        transpose_singly({from + k * depth_stride, column_stride}, {panel.row(k)}, {0, width},
                         {0, 1});
      }
    }
    if (factors != nullptr) {
      combine(Arithmetic::multiply, {{panel.data, panel.pitch}}, {{factors, 0}}, panel,
              panels.depth, width);
    }
  }
}

}  // namespace mortar::fast_cpu::MORTAR_ISA
HWY_AFTER_NAMESPACE();
