#include "fast_cpu/steps/strips.hpp"

#include <array>
#include <cstring>

#include "fast_cpu/kernels/short_runs.hpp"

namespace mortar::fast_cpu {

namespace {

using Shifts = std::array<std::uint8_t, strip_columns>;

/// One strip of a quantised constant, where the model holds it.
struct SourceStrip {
  SourceStrip(const std::byte* elements, const Weights& weights, Index window, Index first_output,
              Index count)
      : first(reinterpret_cast<const std::uint8_t*>(elements) +
              first_output * (weights.inputs_first ? 1 : weights.inputs * window)),
        columns(count),
        inputs(weights.inputs),
        taps(window),
        input_stride(weights.inputs_first ? weights.outputs : window),
        column_stride(weights.inputs_first ? 1 : weights.inputs * window) {}

  /// Writes each weight less its column's shift, and zeros up to the `depth`.
  void interleave(const Shifts& shifts, Index depth, std::byte* strip) const {
    auto* __restrict lines = reinterpret_cast<std::uint8_t*>(strip);
    Index input = 0;
    if (column_stride == 1 && columns == strip_columns && taps == 1) {
      for (; input + quad <= inputs; input += quad) {
        std::uint8_t rows[quad][strip_columns];
        for (Index k = 0; k < quad; ++k) {
          std::memcpy(rows[k], first + (input + k) * input_stride, strip_columns);
        }
        std::uint8_t* line = lines + input * strip_columns;
        for (Index column = 0; column < strip_columns; ++column) {
#pragma GCC unroll 4
          for (Index k = 0; k < quad; ++k)
            line[column * quad + k] = rows[k][column] - shifts[column];
        }
      }
    }
    std::memset(lines + input * strip_columns, 0, (depth - input) * strip_columns);
    for (Index column = 0; column < columns; ++column) {
      const std::uint8_t shift = shifts[column];
      for (Index tap = 0; tap < taps; ++tap) {
        const std::uint8_t* from = first + column * column_stride + tap + input * input_stride;
        const auto end = static_cast<std::size_t>((tap + 1) * inputs);
        for (std::size_t k = tap * inputs + input; k < end; ++k, from += input_stride) {
          lines[k / quad * strip_line + column * quad + k % quad] = *from - shift;
        }
      }
    }
  }

  const std::uint8_t* first;
  Index columns;
  Index inputs;
  Index taps;
  Index input_stride;
  Index column_stride;
};

/// The lowest and the highest of all the weights.
std::pair<int, int> extremes(const std::byte* elements, const Constant& integers) {
  const std::uint8_t flip = integers.type == Type::int8 ? 0x80 : 0;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(elements);
  std::uint8_t lowest = 255;
  std::uint8_t highest = 0;
  const auto take = [&](std::uint8_t byte) {
    lowest = std::min<std::uint8_t>(lowest, byte ^ flip);
    highest = std::max<std::uint8_t>(highest, byte ^ flip);
  };
  // A loop of a fixed length is one that the compiler turns into vectors.
  constexpr Index run = 1024;
  const Index count = integers.count();
  Index at = 0;
  for (; at + run <= count; at += run) {
    for (Index next = 0; next < run; ++next) take(bytes[at + next]);
  }
  for (; at < count; ++at) take(bytes[at]);
  return {lowest - flip, highest - flip};
}

/// From eight nibbles in their order to the first four in the low halves of the bytes.
std::uint32_t split_nibbles(std::uint32_t word) {
  const auto exchange = [&](std::uint32_t mask, int distance) {
    const std::uint32_t difference = (word ^ word >> distance) & mask;
    word ^= difference | difference << distance;
  };
  exchange(0x0000FF00, 8);
  exchange(0x00F000F0, 4);
  return word;
}

PackedBlocks blocks_for(WeightStore& store, const Weights& weights, Index bits, Index block) {
  PackedBlocks packed;
  static_cast<Strips&>(packed) = strips_for(weights, weights.inputs, block);
  packed.blocks = {.bits = bits, .block = block, .blocks = packed.depth / block};
  packed.strip_bytes = packed.blocks.strip_bytes();
  packed.memory = store.reserve(packed.bytes());
  packed.blocks.data = packed.at(0, 0);
  if (packed.columns % strip_columns != 0) {
    std::memset(packed.at(0, packed.columns), 0, packed.strip_bytes);
  }
  return packed;
}

/// `zero_point(column, block)` gives each.
template <typename Element, typename Find>
const Element* list_zero_points(const PackedBlocks& packed, std::vector<Element>& list,
                                const Find& zero_point) {
  const Index blocks = packed.blocks.blocks;
  list.resize(packed.count() * blocks * strip_columns);
  for (Index column = 0; column < packed.columns; ++column) {
    for (Index block = 0; block < blocks; ++block) {
      list[(column / strip_columns * blocks + block) * strip_columns + column % strip_columns] =
          static_cast<Element>(zero_point(column, block));
    }
  }
  return list.data();
}

}  // namespace

void sum_columns(const std::byte* strip, Index depth, std::int32_t* sums) {
  const auto* lines = reinterpret_cast<const std::int8_t*>(strip);
  constexpr Index short_depth = 256 * quad;
  for (Index first = 0; first < depth; first += short_depth) {
    std::int16_t partial[strip_line] = {};
    for (Index k = first; k < std::min(first + short_depth, depth); k += quad) {
      for (Index at = 0; at < strip_line; ++at) {
        partial[at] = static_cast<std::int16_t>(partial[at] + lines[k * strip_columns + at]);
      }
    }
    for (Index at = 0; at < strip_line; ++at) sums[at / quad] += partial[at];
  }
}

Strips strips_for(const Weights& weights, Index depth_bytes, Index depth_unit) {
  const Index depth = round_up(depth_bytes, depth_unit);
  return {{}, weights.groups, weights.outputs / weights.groups, depth, depth * strip_columns};
}

std::shared_ptr<const ByteStrips> pack_bytes(WeightStore& store, const Weights& weights,
                                             Index taps) {
  return store.once<ByteStrips>(weights, {}, [&] {
    const DotKernels& dots = *store.kernels().dots;
    const Quantised& source = *weights.constant->quantised;
    const Index depth = weights.inputs * taps;
    ByteStrips packed;
    static_cast<Strips&>(packed) = strips_for(weights, depth, dots.depth_unit);
    packed.memory = store.reserve(packed.bytes());
    packed.zero_points.resize(packed.listed(packed.groups, 0));
    packed.totals = packed.sums = packed.zero_points;

    const Bytes elements = source.integers->read();
    const auto [lowest, highest] = extremes(elements.get(), *source.integers);
    const int least_shift = highest - 127;
    const int most_shift = lowest + 128;
    for (Index group = 0; group < packed.groups; ++group) {
      for (Index column = 0; column < packed.columns; column += strip_columns) {
        const Index output = group * packed.columns + column;
        const Index listed = packed.listed(group, column);
        const SourceStrip strip(elements.get(), weights, taps, output,
                                std::min(strip_columns, packed.columns - column));
        Shifts shifts{};
        for (Index at = 0; at < strip.columns; ++at) {
          const int zero_point = source.zero_point(output + at);
          const int shift = std::clamp(zero_point, least_shift, most_shift);
          shifts[at] = static_cast<std::uint8_t>(shift);
          packed.zero_points[listed + at] = zero_point - shift;
        }
        strip.interleave(shifts, packed.depth, packed.at(group, column));
        sum_columns(packed.at(group, column), packed.depth, &packed.sums[listed]);
        for (Index at = listed; at < listed + strip.columns; ++at) {
          packed.totals[at] =
              static_cast<std::int32_t>(packed.sums[at] - depth * packed.zero_points[at]);
        }
      }
    }
    if (dots.sums_in_shorts) {
      packed.short_sums =
          prepare_short_sums(packed.at(0, 0), packed.groups * packed.count(), packed.depth);
    }
    for (Index at = 0; dots.runs != nullptr && at < packed.groups * packed.count(); ++at) {
      packed.run_lengths.push_back(
          dots.runs->measure_strip(packed.at(0, at * strip_columns), packed.depth));
    }
    if (std::ranges::count(packed.zero_points, 0) == std::ssize(packed.zero_points)) {
      packed.zero_points = {};
    }
    return packed;
  });
}

std::shared_ptr<const PackedBlocks> pack_blocks(WeightStore& store, const Weights& weights,
                                                const BlockSource& source) {
  return store.once<PackedBlocks>(weights, {source.bits, source.block}, [&] {
    PackedBlocks packed = blocks_for(store, weights, source.bits, source.block);
    const Index blocks = packed.blocks.blocks;
    const Index words = source.block * source.bits / 32;
    const Bytes integers = source.integers->read();
    const Bytes scales = source.scales->read();
    for (Index column = 0; column < packed.columns; ++column) {
      std::byte* to = packed.at(0, column) + column % strip_columns * quad;
      const std::byte* from = integers.get() + column * blocks * words * quad;
      for (Index block = 0; block < blocks; ++block) {
        std::memcpy(to, scales.get() + (column * blocks + block) * sizeof(float), sizeof(float));
        to += strip_line;
        for (Index at = 0; at < words; ++at, from += quad, to += strip_line) {
          std::uint32_t word = 0;
          std::memcpy(&word, from, quad);
          if (source.bits == 4) word = split_nibbles(word);
          std::memcpy(to, &word, quad);
        }
      }
    }
    if (source.zero_points == nullptr) return packed;

    const Bytes given = source.zero_points->read();
    if (source.zero_points->type == Type::float32) {
      packed.blocks.float_zero_points =
          list_zero_points(packed, packed.float_zero_points, [&](Index column, Index block) {
            return reinterpret_cast<const float*>(given.get())[column * blocks + block];
          });
      return packed;
    }
    const Index pitch = divide_up(blocks * source.bits, 8);
    packed.blocks.zero_points =
        list_zero_points(packed, packed.zero_points, [&](Index column, Index block) {
          const Index bit = block * source.bits;
          return std::to_integer<int>(given.get()[column * pitch + bit / 8]) >> bit % 8 &
                 ((1 << source.bits) - 1);
        });
    return packed;
  });
}

std::shared_ptr<const PackedBlocks> pack_as_one_block(WeightStore& store, const Weights& weights) {
  return store.once<PackedBlocks>(weights, {}, [&] {
    const Quantised& source = *weights.constant->quantised;
    PackedBlocks packed = blocks_for(store, weights, 8, round_up(weights.inputs, quad));
    const std::uint8_t flip = source.integers->type == Type::int8 ? 0x80 : 0;
    Shifts shifts;
    shifts.fill(flip);
    const Bytes elements = source.integers->read();
    for (Index column = 0; column < packed.columns; column += strip_columns) {
      const SourceStrip strip(elements.get(), weights, 1, column,
                              std::min(strip_columns, packed.columns - column));
      auto* scales = reinterpret_cast<float*>(packed.at(0, column));
      for (Index at = 0; at < strip.columns; ++at) scales[at] = source.scale(column + at);
      strip.interleave(shifts, packed.depth, packed.at(0, column) + strip_line);
    }
    packed.blocks.zero_points = list_zero_points(
        packed, packed.zero_points,
        [&](Index column, Index /*block*/) { return source.zero_point(column) + flip; });
    return packed;
  });
}

}  // namespace mortar::fast_cpu
