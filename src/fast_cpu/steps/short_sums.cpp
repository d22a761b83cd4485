#include "fast_cpu/steps/short_sums.hpp"

#include <algorithm>

namespace mortar::fast_cpu {

namespace {

/// Whether any left side could saturate the products of each pair, added over so many lines.
template <int count>
bool could_saturate(const std::int8_t* lines) {
  // 255 times this still fits.
  constexpr std::int16_t limit = 128;
  std::int16_t largest = 0;
  for (Index at = 0; at < strip_line; at += 2) {
    std::int16_t above = 0;
    std::int16_t below = 0;
#pragma GCC unroll 4
    for (Index term = 0; term < 2 * count; ++term) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): a number
      const std::int16_t weight = lines[term / 2 * strip_line + at + term % 2];
      above = static_cast<std::int16_t>(above + std::max<std::int16_t>(weight, 0));
      below = static_cast<std::int16_t>(below - std::min<std::int16_t>(weight, 0));
    }
    largest = std::max(largest, std::max(above, below));
  }
  return largest > limit;
}

/// From a sample of the lines, and the times of the kernels for one line.
int fastest_way(const std::int8_t* lines, Index count) {
  constexpr double in_twos = 0.8;
  constexpr double widened = 1.4;
  constexpr Index sample = 509;
  double excess_of_ones = 0;
  double excess_of_twos = 0;
  Index seen = 0;
  for (Index at = 0; at < count; at += 2 * divide_up(count / 2, sample), seen += 2) {
    const std::int8_t* two = lines + at * strip_line;
    const int halved =
        (could_saturate<1>(two) ? 1 : 0) + (could_saturate<1>(two + strip_line) ? 1 : 0);
    excess_of_ones += halved;
    excess_of_twos += halved + (could_saturate<2>(two) ? 1 : 0);
  }
  const double ones = 1 + excess_of_ones / seen;
  const double twos = in_twos + excess_of_twos / seen;
  if (widened < std::min(ones, twos)) return 0;
  return twos < ones ? 2 : 1;
}

}  // namespace

ShortSums prepare_short_sums(std::byte* strips, Index count, Index depth) {
  auto* line = reinterpret_cast<std::int8_t*>(strips);
  ShortSums sums{.lines_at_once = fastest_way(line, count * depth / quad), .starts = {0}};
  const auto take = [&](std::int8_t* from, Index k, int divisor) {
    sums.depths.push_back(k);
    for (Index at = 0; at < strip_line; ++at) {
      const int taken = divisor == 1 ? from[at] : from[at] >> 1;
      sums.lines.push_back(static_cast<std::int8_t>(taken));
      from[at] = static_cast<std::int8_t>(from[at] - taken);
    }
  };
  for (Index strip = 0; strip < count && sums.lines_at_once > 0; ++strip) {
    for (Index k = 0; k < depth; k += 2 * quad, line += 2 * strip_line) {
      if (sums.lines_at_once == 2 && !could_saturate<2>(line)) continue;
      if (could_saturate<1>(line)) take(line, k, 2);
      if (could_saturate<1>(line + strip_line)) take(line + strip_line, k + quad, 2);
      if (sums.lines_at_once == 2 && could_saturate<2>(line)) take(line + strip_line, k + quad, 1);
    }
    sums.starts.push_back(std::ssize(sums.depths));
  }
  return sums;
}

}  // namespace mortar::fast_cpu
