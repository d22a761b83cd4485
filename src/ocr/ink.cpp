#include "ocr/ink.hpp"

#include <algorithm>
#include <cmath>

namespace mortar::ocr {
namespace {

float quantile(std::vector<float> values, float share) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(share * (values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

}  // namespace

Ink::Ink(const detail::Planes& crop) : inked_(crop.width) {
  std::vector<float> darkest(crop.width, INFINITY);
  std::vector<float> lightest(crop.width, -INFINITY);
  std::vector<float> samples;
  // The top and bottom hold underlines and the tips of other lines.
  const int margin = crop.height / 5;
  std::vector<float> row(crop.width);
  for (int y = 0; y < crop.height; ++y) {
    const float* blue = crop.data + y * crop.row_stride;
    for (int x = 0; x < crop.width; ++x) {
      row[x] = blue[x] + 2 * blue[x + crop.plane_stride] + blue[x + 2 * crop.plane_stride];
    }
    for (int x = y % 16; x < crop.width; x += 16) samples.push_back(row[x]);
    if (y < margin || y >= crop.height - margin) continue;
    for (int x = 0; x < crop.width; ++x) {
      darkest[x] = std::min(darkest[x], row[x]);
      lightest[x] = std::max(lightest[x], row[x]);
    }
  }

  const float paper = quantile(std::move(samples), 0.5F);
  const float dark = paper - quantile(darkest, 0.15F);
  const float light = quantile(lightest, 0.85F) - paper;
  const float threshold = 0.4F * std::max(dark, light);
  for (int x = 0; x < crop.width; ++x) {
    inked_[x] = (dark >= light ? paper - darkest[x] : lightest[x] - paper) > threshold;
  }
}

Gap Ink::widest_gap(float from, float to) const {
  const int first = std::clamp(static_cast<int>(from), 0, width());
  const int last = std::clamp(static_cast<int>(std::ceil(to)), first, width());
  Gap widest{(first + last) / 2, (first + last) / 2};
  int widest_within = 0;
  for (int x = first; x < last; ++x) {
    const int begin = x;
    while (x < last && !inked_[x]) ++x;
    if (x - begin > widest_within) {
      widest_within = x - begin;
      widest = {begin, x};
    }
  }
  if (widest_within == 0) return widest;
  while (widest.begin > 0 && !inked_[widest.begin - 1]) --widest.begin;
  while (widest.end < width() && !inked_[widest.end]) ++widest.end;
  return widest;
}

}  // namespace mortar::ocr
