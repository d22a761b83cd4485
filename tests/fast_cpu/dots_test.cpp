// Each instruction set's sums against plain loops. Buffers have their exact size.

#include "fast_cpu/kernels/dots.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <set>

#include "fast_cpu/kernels/dispatch.hpp"
#include "fast_cpu/kernels/quantised.hpp"
#include "fast_cpu/kernels/short_runs.hpp"
#include "fast_cpu/steps/short_sums.hpp"

namespace mortar::fast_cpu {
namespace {

class EachDot : public testing::TestWithParam<const Kernels*> {
 protected:
  int between(int lowest, int highest) {
    return std::uniform_int_distribution(lowest, highest)(random_);
  }

  /// A third are at each end of the range.
  template <typename Element>
  std::vector<Element> noise(Index count, int lowest, int highest) {
    std::vector<Element> values(count);
    const int span = highest - lowest;
    for (Element& value : values) {
      value =
          static_cast<Element>(std::clamp(between(lowest - span, highest + span), lowest, highest));
    }
    return values;
  }

  Dots some_job(int round) {
    if (dots_.prepare != nullptr) dots_.prepare();
    return {.rows = between(1, most_tile_rows),
            .strips = between(1, 4),
            .depth = round_up(round % 16 == 0 ? 2200 : between(1, 200), dots_.depth_unit)};
  }

  const DotKernels& dots_ = *GetParam()->dots;
  std::mt19937 random_{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable
};

INSTANTIATE_TEST_SUITE_P(Supported, EachDot, testing::ValuesIn(supported_kernels()),
                         [](const auto& info) { return std::string(info.param->name); });

/// Of a weight's first byte.
Index place(Index strip_bytes, Index byte, Index column) {
  return column / strip_columns * strip_bytes + byte / quad * strip_line +
         column % strip_columns * quad + byte % quad;
}

TEST_P(EachDot, SumsOfBytesAreExact) {
  std::set<int> ways;
  for (int round = 0; round < 48; ++round) {
    Dots job = some_job(round);
    const auto left = noise<std::uint8_t>(round_up(job.rows, dots_.row_unit) * job.depth, 0, 255);
    auto weights = noise<std::int8_t>(job.strips * strip_columns * job.depth, -128, 127);
    // Small weights with a few large ones choose each way to sum in shorts.
    for (std::int8_t& weight : weights) {
      if (between(0, 400) > 0) weight = static_cast<std::int8_t>(weight >> round % 3);
    }
    auto packed = weights;
    ShortSums short_sums;
    if (dots_.sums_in_shorts) {
      short_sums =
          prepare_short_sums(reinterpret_cast<std::byte*>(packed.data()), job.strips, job.depth);
      ways.insert(short_sums.depths.empty() ? 0 : short_sums.lines_at_once);
    }
    job.short_lines = short_sums.lines_at_once;
    job.excess = short_sums.from(0);
    std::vector<std::int32_t> sums(round_up(job.rows, dots_.row_unit) * tile_columns);
    job.left = {left.data(), job.depth};
    job.ahead = std::as_bytes(std::span(packed));
    job.weights = job.ahead.data();
    job.sums = sums.data();
    dots_.sum_bytes(job);
    for (Index row = 0; row < job.rows; ++row) {
      for (Index column = 0; column < job.strips * strip_columns; ++column) {
        int wanted = 0;
        for (Index k = 0; k < job.depth; ++k) {
          wanted += (job.left.row(row)[k] - dots_.left_offset) *
                    weights[place(job.depth * strip_columns, k, column)];
        }
        ASSERT_EQ(sums[row * tile_columns + column], wanted) << "round " << round;
      }
    }
  }
  EXPECT_EQ(ways.size(), dots_.sums_in_shorts ? 3 : 0);
}

Index short_of(Index byte) { return byte / run_depth * 2 + byte % quad / 2; }

/// Whether it is that of the longest run, to what halving may add. Only a long one may be infinite.
bool is_length_of(float length, const std::vector<int>& squares) {
  const float longest = std::sqrt(static_cast<float>(std::ranges::max(squares)));
  return length >= longest && (length <= longest + 4.001F || longest > 358);
}

TEST_P(EachDot, RunsAreNoLongerThanTheyMeasure) {
  if (dots_.runs == nullptr) GTEST_SKIP() << "these kernels do not sum in runs";
  for (int round = 0; round < 300; ++round) {
    const int spread = between(0, 1 << round % 9);
    const int zero_point = round % 5 == 0 ? 0 : between(0, 255);
    auto row = noise<std::uint8_t>(between(1, 100), std::max(zero_point - spread, 0),
                                   std::min(zero_point + spread, 255));
    if (round % 2 == 0) row[between(0, std::ssize(row) - 1)] = between(0, 1) * 255;
    std::vector<int> squares(8);
    for (Index k = 0; k < std::ssize(row); ++k) {
      squares[short_of(k)] += (row[k] - zero_point) * (row[k] - zero_point);
    }
    float length = 0;
    dots_.runs->measure_rows({row.data()}, zero_point, &length, 1, std::ssize(row));
    ASSERT_TRUE(is_length_of(length, squares)) << "round " << round;

    const Index depth = round_up(std::ssize(row), dots_.depth_unit);
    auto strip = noise<std::int8_t>(depth * strip_columns, -spread / 2, std::min(spread / 2, 127));
    if (round % 2 == 0) strip[between(0, std::ssize(strip) - 1)] = -128;
    squares.assign(8 * strip_columns, 0);
    for (Index at = 0; at < std::ssize(strip); ++at) {
      const int weight{strip[place(0, at % depth, at / depth)]};
      squares[at / depth * 8 + short_of(at % depth)] += weight * weight;
    }
    length = dots_.runs->measure_strip(std::as_bytes(std::span(strip)).data(), depth);
    ASSERT_TRUE(is_length_of(length, squares)) << "round " << round;
  }
}

// Rows that point along a column, or against it, are the ones that reach the bound.
TEST_P(EachDot, SumsInRunsAreExactAtTheirScales) {
  if (dots_.runs == nullptr) GTEST_SKIP() << "these kernels do not sum in runs";
  int fullest = 0;
  for (int round = 0; round < 48; ++round) {
    Dots job = some_job(round);
    const Index columns = job.strips * strip_columns;
    const Index depth = job.depth - between(0, 7);
    const float size = std::array{1.0F, 1e-25F, 1e25F}[round % 3];
    auto values = noise<float>(columns * depth, -1000, 1000);
    for (float& value : values) value *= size;
    const auto in_steps = [&](float longest) {
      std::vector<float> scales(columns);
      std::vector<std::uint8_t> bytes(columns * job.depth, 128);
      dots_.runs->find_scales({values.data(), depth}, scales.data(), columns, depth, longest);
      GetParam()->quantised->quantise_rows({values.data(), depth}, {bytes.data(), job.depth},
                                           scales.data(), columns, depth);
      return bytes;
    };
    const auto right = in_steps(longest_weight_run);
    for (float& value : values) value *= round % 2 == 0 ? 1 : -1;
    const auto left = in_steps(longest_left_run);
    std::vector<std::int8_t> weights(right.size());
    for (Index at = 0; at < std::ssize(right); ++at) {
      // No pair may saturate.
      weights[place(job.depth * strip_columns, at % job.depth, at / job.depth)] =
          static_cast<std::int8_t>(std::clamp(right[at] - 128, -64, 64));
    }

    job.rows = std::min(job.rows, columns);
    std::vector<std::int32_t> sums(job.rows * tile_columns, 1);
    std::vector<std::byte> initial_sums(job.strips * initial_strip_bytes(job.depth));
    job.left = {left.data(), job.depth};
    job.ahead = std::as_bytes(std::span(weights));
    job.weights = job.ahead.data();
    job.sums = sums.data();
    dots_.runs->find_initial_sums(job.weights, job.strips, job.depth, 128, initial_sums.data());
    job.initial_sums = initial_sums.data();
    dots_.sum_bytes(job);
    for (Index at = 0; at < job.rows * columns; ++at) {
      const Index row = at / columns;
      const Index column = at % columns;
      std::vector<int> shorts(2 * divide_up(job.depth, run_depth));
      int wanted = 0;
      for (Index k = 0; k < job.depth; ++k) {
        const int weight{weights[place(job.depth * strip_columns, k, column)]};
        shorts[short_of(k)] += (job.left.row(row)[k] - 128) * weight;
        wanted += job.left.row(row)[k] * weight;
      }
      for (const int sum : shorts) fullest = std::max(fullest, std::abs(sum));
      ASSERT_EQ(sums[row * tile_columns + column], wanted) << "round " << round;
    }
  }
  EXPECT_GT(fullest, 31000) << "the scales waste some of the range";
}

TEST_P(EachDot, SumsOfBfloatsAreWithinRounding) {
  if (dots_.sum_bfloats == nullptr) GTEST_SKIP() << "these kernels have no bfloat16";
  const auto bfloats = [&](Index count) {
    std::vector<std::uint16_t> values(count);
    for (auto& bits : values) bits = between(0x3000, 0x4800) | between(0, 1) << 15;
    return values;
  };
  const auto number = [](std::uint32_t bits) { return double{std::bit_cast<float>(bits << 16)}; };
  for (int round = 0; round < 32; ++round) {
    Dots job = some_job(round);
    const Index depth = job.depth / 2;
    const auto left = bfloats(round_up(job.rows, dots_.row_unit) * depth);
    const auto weights = bfloats(job.strips * strip_columns * depth);
    std::vector<float> sums(round_up(job.rows, dots_.row_unit) * tile_columns);
    job.left = {reinterpret_cast<const std::uint8_t*>(left.data()), job.depth};
    job.weights = std::as_bytes(std::span(weights)).data();
    job.sums = sums.data();
    dots_.sum_bfloats(job);
    for (Index row = 0; row < job.rows; ++row) {
      for (Index column = 0; column < job.strips * strip_columns; ++column) {
        double wanted = 0;
        double size = 0;
        for (Index k = 0; k < depth; ++k) {
          const double term = number(left[row * depth + k]) *
                              number(weights[place(job.depth * strip_columns, 2 * k, column) / 2]);
          wanted += term;
          size += std::abs(term);
        }
        // Each product is exact, and each addition rounds by at most one part in 2^24.
        ASSERT_NEAR(sums[row * tile_columns + column], wanted, depth * size * 0x1p-24);
      }
    }
  }
}

TEST_P(EachDot, SumsOfBlocksAreWithinRounding) {
  for (int round = 0; round < 64; ++round) {
    const Index rows = between(1, 12);
    const Index columns = between(1, 4) * strip_columns;
    BlockStrips strips{round % 2 == 0 ? 4 : 8, Index{16} << between(0, 4), between(1, 3)};
    const Index blocks = strips.blocks;
    auto data = noise<std::uint8_t>(columns / strip_columns * strips.strip_bytes(), 0, 255);
    const auto zero_points = noise<std::uint8_t>(columns * blocks, 0, (1 << strips.bits) - 1);
    const auto scale = [](Index column, Index block) { return 0.25F * (column - 7 * block); };
    for (Index at = 0; at < columns * blocks; ++at) {
      const float value = scale(at / blocks, at % blocks);
      std::memcpy(
          &data[place(strips.strip_bytes(), 0, at / blocks) + at % blocks * strips.block_bytes()],
          &value, sizeof value);
    }
    strips.data = std::as_bytes(std::span(data)).data();
    if (round % 4 > 1) strips.zero_points = zero_points.data();

    auto bytes = noise<std::int8_t>(rows * strips.depth(), -127, 127);
    auto scales = noise<float>(rows * blocks, 1, 9);
    std::vector<std::int32_t> corrections(rows * blocks);
    for (Index at = 0; at < std::ssize(bytes); ++at) {
      corrections[at / strips.block] -= bytes[at] * (round % 4 > 1 ? 1 : strips.usual_zero_point());
    }
    std::vector<float> sums(rows * tile_columns);
    dots_.sum_blocks({rows,
                      columns / strip_columns,
                      {bytes.data(), scales.data(), corrections.data()},
                      strips,
                      std::as_bytes(std::span(data)),
                      sums.data()});

    for (Index at = 0; at < rows * columns; ++at) {
      const Index row = at / columns;
      const Index column = at % columns;
      double wanted = 0;
      double size = 0;
      for (Index k = 0; k < strips.depth(); ++k) {
        const Index block = k / strips.block;
        const Index within = k % strips.block;
        const int byte =
            data[place(strips.strip_bytes(),
                       strips.bits == 8 ? within : within / 8 * quad + within % quad, column) +
                 block * strips.block_bytes() + strip_line];
        const int zero =
            round % 4 > 1 ? zero_points[(column / strip_columns * blocks + block) * strip_columns +
                                        column % strip_columns]
                          : strips.usual_zero_point();
        const double term = ((strips.bits == 8 ? byte : byte >> (within & quad) & 15) - zero) *
                            double{scale(column, block)} * bytes[row * strips.depth() + k] *
                            scales[row * blocks + block];
        wanted += term;
        size += std::abs(term);
      }
      ASSERT_NEAR(sums[row * tile_columns + column], wanted, size * 0x1p-21) << "round " << round;
    }
  }
}

TEST(Dots, TheCheckOfTilesNoticesWrongSums) {
  const DotKernels& tiles = *supported_kernels().back()->dots;
  DotKernels broken = tiles;
  broken.sum_bytes = tiles.sum_bfloats;
  EXPECT_TRUE(agree(tiles, tiles));
  EXPECT_FALSE(agree(broken, tiles));
}

}  // namespace
}  // namespace mortar::fast_cpu
