#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "image/warp.hpp"
#include "support/errors.hpp"

namespace mortar::detail {
namespace {

/// Leaves values as the bytes that they were.
constexpr Normalisation bytes{{0, 0, 0}, {1 / 255.0F, 1 / 255.0F, 1 / 255.0F}};

Image random_image(int width, int height, PixelFormat format) {
  Image image(width, height, format);
  std::mt19937 random(width);
  std::ranges::generate(image.pixels(), std::ref(random));
  return image;
}

std::vector<float> warped(ImageView image, const Corners& corners, int width, int height) {
  const std::size_t plane = static_cast<std::size_t>(width) * height;
  std::vector<float> output(3 * plane);
  warp(image, corners, {7, 8, 9}, bytes,
       {output.data(), width, height, static_cast<std::size_t>(width), plane});
  return output;
}

Corners rectangle(float width, float height) {
  return {{{0, 0}, {width, 0}, {width, height}, {0, height}}};
}

double bilinear(ImageView image, double x, double y, int channel) {
  if (x < 0 || y < 0 || x > image.width || y > image.height) return 7 + channel;
  double sum = 0;
  for (int row = -1; row <= image.height; ++row) {
    for (int column = -1; column <= image.width; ++column) {
      const double weight = std::max(1 - std::abs(column + 0.5 - x), 0.0) *
                            std::max(1 - std::abs(row + 0.5 - y), 0.0);
      const int at = std::clamp(column, 0, image.width - 1) * bytes_per_pixel(image.format);
      sum += weight * image.row(std::clamp(
                          row, 0, image.height - 1))[at + channel_offsets(image.format)[channel]];
    }
  }
  return sum;
}

TEST(Resize, KeepsColoursAndAveragesWhenItShrinks) {
  const Image image = random_image(37, 21, PixelFormat::rgb);
  EXPECT_TRUE(std::ranges::equal(resize(image, 37, 21).pixels(), image.pixels()));
  EXPECT_EQ(resize(image, 37, 21, PixelFormat::bgr).pixels()[0], image.pixels()[2]);

  Image stripes(80, 80, PixelFormat::grey);
  for (int y = 0; y < 80; y += 2) std::fill_n(stripes.row(y), 80, 200);
  const Image small = resize(stripes, 10, 5);
  // The first and last rows lean towards the stripe at the edge.
  for (const std::uint8_t value : small.pixels().subspan(30, 90)) EXPECT_EQ(value, 100);

  const Image clear = resize(Image(1, 1, PixelFormat::rgba), 3, 2);
  for (const std::uint8_t value : clear.pixels()) EXPECT_EQ(value, 255);
  EXPECT_TRUE(test::throws(ErrorCode::invalid_argument, {"0x5"}, [&] { resize(image, 0, 5); }));
  EXPECT_TRUE(test::throws(ErrorCode::invalid_argument, {"RGB or BGR"},
                           [&] { resize(image, 5, 5, PixelFormat::grey); }));
}

TEST(Resize, GivesTheSameBytesOnEveryInstructionSet) {
  const Image image = random_image(131, 77, PixelFormat::rgb);
  const Image expected = resize(image, 50, 90);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_TRUE(std::ranges::equal(resize(image, 50, 90).pixels(), expected.pixels())) << target;
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Warp, MatchesAPlainReferenceOnEveryInstructionSet) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const PixelFormat format : {PixelFormat::grey, PixelFormat::rgb, PixelFormat::bgra}) {
      for (const int side : {1, 2, 9}) {
        const Image image = random_image(side, side, format);
        // A slanted 21x11 grid, in steps of (0.5, 0.125) and (-0.25, 1), that overhangs the image.
        const auto output = warped(
            image, {{{0.2F, -0.9F}, {10.7F, 1.725F}, {7.95F, 12.725F}, {-2.55F, 10.1F}}}, 21, 11);
        for (int at = 0; at < 3 * 11 * 21; ++at) {
          const int row = at / 21 % 11;
          const double across = at % 21 + 0.5;
          const double down = row + 0.5;
          const double expected = bilinear(image, 0.2 + 0.5 * across - 0.25 * down,
                                           -0.9 + 0.125 * across + down, at / (11 * 21));
          ASSERT_NEAR(output[at], expected, 0.01) << hwy::TargetName(target) << " at " << at;
        }
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Warp, AveragesEveryPixelWhenItShrinks) {
  Image image(8, 8, PixelFormat::grey);
  image.row(7)[0] = 128;
  EXPECT_NEAR(warped(image, rectangle(8, 8), 1, 1)[0], 2, 1e-3);
}

TEST(Warp, HonoursTheStride) {
  const Image image = random_image(10, 4, PixelFormat::rgb);
  const ImageView part{image.view().row(1) + 6, 5, 3, PixelFormat::rgb, 30};
  const auto output = warped(part, rectangle(5, 3), 5, 3);
  EXPECT_NEAR(output.back(), image.view().row(3)[18], 1e-3);
}

TEST(Warp, FollowsPerspective) {
  Image ramp(1, 100, PixelFormat::grey);
  for (int y = 0; y < 100; ++y) *ramp.row(y) = y;
  // The diagonals of this trapezium cross a third of the way down.
  const auto output = warped(ramp, {{{0.25F, 0}, {0.75F, 0}, {1, 90}, {0, 90}}}, 1, 91);
  EXPECT_NEAR(output[45], 29.5, 0.05);
}

TEST(ImageView, ImpossibleOnesAreRefused) {
  const std::uint8_t pixel = 0;
  EXPECT_TRUE(
      test::throws(ErrorCode::invalid_argument, {"0x1"}, [&] { check_view({&pixel, 0, 1}); }));
  EXPECT_TRUE(
      test::throws(ErrorCode::invalid_argument, {"null"}, [] { check_view({nullptr, 1, 1}); }));
  EXPECT_TRUE(test::throws(ErrorCode::invalid_argument, {"12 bytes", "stride is 4"},
                           [&] { check_view({&pixel, 4, 1, PixelFormat::rgb, 4}); }));
  EXPECT_TRUE(
      test::throws(ErrorCode::limit_exceeded, {"2 GiB"}, [] { return Image(99'999, 99'999); }));
}

}  // namespace
}  // namespace mortar::detail
