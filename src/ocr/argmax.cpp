#include "ocr/argmax.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ocr/argmax.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mortar::ocr::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

int find_largest(const float* values, std::size_t count) {
  const hn::ScalableTag<float> floats;
  const std::size_t lanes = hn::Lanes(floats);
  auto maxima = hn::Set(floats, values[0]);
  std::size_t at = 0;
  for (; at + lanes <= count; at += lanes) maxima = hn::Max(maxima, hn::LoadU(floats, values + at));
  float largest = hn::GetLane(hn::MaxOfLanes(floats, maxima));
  for (; at < count; ++at) largest = std::max(largest, values[at]);

  const auto wanted = hn::Set(floats, largest);
  at = 0;
  while (at + lanes < count &&
         hn::AllFalse(floats, hn::Eq(hn::LoadU(floats, values + at), wanted))) {
    at += lanes;
  }
  while (at + 1 < count && values[at] != largest) ++at;
  return static_cast<int>(at);
}

}  // namespace mortar::ocr::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mortar::ocr {
namespace {
HWY_EXPORT(find_largest);
}  // namespace

int argmax(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(find_largest)(values.data(), values.size());
}

}  // namespace mortar::ocr
#endif
