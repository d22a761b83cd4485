#include "ocr/large_print.hpp"

#include <algorithm>

#include "ocr/scale.hpp"
#include "ocr/text_map.hpp"

namespace mortar::ocr {
namespace {

/// In the detector's pixels: what two tiles have in common.
constexpr float large_height = 64;

bool meet(const Bounds& a, const Bounds& b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/// Removes the pieces of `large`, unless it is no line at all.
bool take_place(const Line& large, const std::vector<Line>& farther, float scale,
                std::vector<Line>& lines) {
  const auto overlaps = [&](const Line& line) {
    const float share = share_within(line.box, large.box);
    const auto fits_better = [&](const Line& other) {
      return &other != &large && share_within(line.box, other.box) > share;
    };
    // The box of a thick slice grows far beyond the letters.
    return share > (thickness(line) * scale > large_height ? 0.05F : 0.5F) &&
           std::ranges::none_of(farther, fits_better);
  };
  const auto is_tall = [&](const Line& line) { return thickness(line) > 0.7F * thickness(large); };
  const auto is_tall_piece = [&](const Line& line) { return is_tall(line) && overlaps(line); };
  const auto is_row = [&](const Line& line) {
    return !is_tall(line) && thickness(line) * scale < large_height && elongation(line) > 4 &&
           overlaps(line);
  };
  const auto is_small_print = [&](const Line& line) {
    return is_row(line) && thickness(line) < std::min(thickness(large) / 4, 48 / scale);
  };
  // From afar, a few rows of small print can look like one large line.
  if (std::ranges::any_of(lines, is_row) && std::ranges::none_of(lines, is_tall_piece))
    return false;
  std::erase_if(lines, [&](const Line& line) { return overlaps(line) && !is_small_print(line); });
  return true;
}

}  // namespace

float scale_for_large_print(const std::vector<Line>& lines, const std::vector<Bounds>& seams,
                            float scale) {
  float largest = 0;
  for (const Line& line : lines) {
    const auto cuts = [&](const Bounds& seam) { return meet(seam, bounds_of(line.box)); };
    if (thickness(line) > largest && std::ranges::any_of(seams, cuts)) largest = thickness(line);
  }
  if (largest * scale < large_height) return 0;
  return std::clamp(large_height / largest, scale / 4, scale / 2);
}

void keep_large_print(std::vector<Line> farther, float scale, std::vector<Line>& lines) {
  join_touching(farther);
  std::vector<Line> kept;
  for (const Line& line : farther) {
    if (thickness(line) * scale >= large_height && take_place(line, farther, scale, lines))
      kept.push_back(line);
  }
  lines.insert(lines.end(), kept.begin(), kept.end());
}

}  // namespace mortar::ocr
