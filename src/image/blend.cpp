#include "image/blend.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/blend.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace mortar::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void blend(const std::uint8_t* source, std::size_t length, const Taps& taps, std::uint8_t* result) {
  const hn::CappedTag<std::int32_t, line_unit> sums;
  const hn::Rebind<std::uint8_t, decltype(sums)> bytes;
  const std::int32_t* weights = taps.weights.data();
  for (const Taps::Run run : taps.runs) {
    for (std::size_t at = 0; at < length; at += hn::Lanes(sums)) {
      auto sum = hn::Set(sums, 1 << (weight_bits - 1));  // so that the shift rounds
      const std::uint8_t* first = source + run.first * length + at;
      for (int tap = 0; tap < run.count; ++tap) {
        const auto line = hn::PromoteTo(sums, hn::LoadU(bytes, first + tap * length));
        sum = hn::Add(sum, hn::Mul(line, hn::Set(sums, weights[tap])));
      }
      hn::StoreU(hn::DemoteTo(bytes, hn::ShiftRight<weight_bits>(sum)), bytes, result + at);
    }
    weights += run.count;
    result += length;
  }
}

}  // namespace mortar::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mortar::detail {
namespace {
HWY_EXPORT(blend);
}  // namespace

void blend_lines(const std::uint8_t* source, std::size_t length, const Taps& taps,
                 std::uint8_t* result) {
  HWY_DYNAMIC_DISPATCH(blend)(source, length, taps, result);
}

}  // namespace mortar::detail
#endif
