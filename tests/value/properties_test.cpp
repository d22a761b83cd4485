#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bit>
#include <cmath>
#include <cstdlib>

#include <mortar/tensor.hpp>

namespace mortar::test {
namespace {

[[maybe_unused]] const int seeded = setenv("RC_PARAMS", "seed=1 max_success=500", 0);

template <class Small>
void expect_every_pattern_to_survive() {
  using Bits = decltype(Small().bits());
  for (unsigned bits = 0; bits <= std::numeric_limits<Bits>::max(); ++bits) {
    const auto number = static_cast<float>(Small::from_bits(static_cast<Bits>(bits)));
    const Small again(number);
    if (std::isnan(number)) {
      ASSERT_TRUE(std::isnan(static_cast<float>(again))) << bits;
    } else if (!std::isinf(number) || sizeof(Bits) == 2) {  // the 8-bit kinds saturate
      ASSERT_EQ(again.bits(), bits) << to_string(Small::element_type);
    }
  }
}

TEST(SmallFloats, EveryBitPatternSurvivesATripThroughFloat) {
  expect_every_pattern_to_survive<Float16>();
  expect_every_pattern_to_survive<BFloat16>();
  expect_every_pattern_to_survive<Float8E4M3FN>();
  expect_every_pattern_to_survive<Float8E4M3FNUZ>();
  expect_every_pattern_to_survive<Float8E5M2>();
  expect_every_pattern_to_survive<Float8E5M2FNUZ>();
  expect_every_pattern_to_survive<Float8E8M0>();
}

TEST(SmallFloats, NoFloat16IsNearerThanTheOneChosen) {
  EXPECT_TRUE(rc::check([] {
    const auto number =
        std::bit_cast<float>(*rc::gen::resize(100, rc::gen::inRange(0x33800000, 0x477FC000)));
    const auto distance = [&](int bits) {
      return std::fabs(static_cast<float>(Float16::from_bits(static_cast<std::uint16_t>(bits))) -
                       number);
    };
    const int chosen = Float16(number).bits();
    RC_ASSERT(distance(chosen) <= distance(chosen - 1));
    RC_ASSERT(distance(chosen) <= distance(chosen + 1));
  }));
}

TEST(Shape, CountsIndicesInRowMajorOrder) {
  EXPECT_TRUE(rc::check([] {
    const auto rank = *rc::gen::inRange<std::size_t>(0, 9);
    const auto sizes =
        *rc::gen::container<std::vector<std::int64_t>>(rank, rc::gen::inRange<std::int64_t>(1, 5));
    const Shape shape(sizes);
    const auto position = *rc::gen::inRange<std::size_t>(0, shape.element_count());
    std::vector<std::int64_t> index(rank);
    auto rest = static_cast<std::int64_t>(position);
    for (std::size_t axis = rank; axis > 0; --axis) {
      index[axis - 1] = rest % sizes[axis - 1];
      rest /= sizes[axis - 1];
    }
    RC_ASSERT(shape.offset_of(index) == position);
  }));
}

}  // namespace
}  // namespace mortar::test
