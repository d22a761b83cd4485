#include "image/warp.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "image/warp.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef MORTAR_WARP_JOB
#define MORTAR_WARP_JOB
namespace mortar::detail {

/// A coordinate as a function of the output's column and row.
struct Linear {
  float per_column;
  float per_row;
  float constant;
};

struct WarpJob {
  ImageView image;
  int last_word;  ///< The offset of the image's last four bytes.
  Linear x, y, divisor;
  int samples_across, samples_down;
  std::array<int, 3> channels;
  Colour outside, gain, bias;
  Planes output;
};

}  // namespace mortar::detail
#endif

HWY_BEFORE_NAMESPACE();
namespace mortar::detail::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;

/// The pixel at each offset, in the low bytes. No load passes the end of the image.
HWY_INLINE Ints load_pixels(const WarpJob& job, Ints offsets) {
  const IntTag ints;
  const Ints safe = hn::Min(offsets, hn::Set(ints, job.last_word));
  const auto* words = reinterpret_cast<const std::int32_t*>(job.image.data);
  return hn::Shr(hn::GatherOffset(ints, words, safe), hn::ShiftLeft<3>(hn::Sub(offsets, safe)));
}

HWY_INLINE Floats channel_of(Ints pixels, int offset) {
  const Ints bytes = hn::And(hn::ShiftRightSame(pixels, offset * 8), hn::Set(IntTag(), 255));
  return hn::ConvertTo(FloatTag(), bytes);
}

HWY_INLINE Floats mix(Floats from, Floats to, Floats share) {
  return hn::MulAdd(hn::Sub(to, from), share, from);
}

HWY_INLINE Floats evaluate(const Linear& linear, Floats columns, float row) {
  const FloatTag floats;
  return hn::MulAdd(columns, hn::Set(floats, linear.per_column),
                    hn::Set(floats, linear.per_row * row + linear.constant));
}

/// Adds one bilinear sample for each lane to the three sums.
HWY_INLINE void add_sample(const WarpJob& job, Floats columns, float row, Floats& blue,
                           Floats& green, Floats& red) {
  const FloatTag floats;
  const IntTag ints;
  const Floats zero = hn::Zero(floats);
  const Floats half = hn::Set(floats, 0.5F);
  const Floats divisor = evaluate(job.divisor, columns, row);
  const Floats x = hn::Div(evaluate(job.x, columns, row), divisor);
  const Floats y = hn::Div(evaluate(job.y, columns, row), divisor);
  const auto inside =
      hn::And(hn::And(hn::Ge(x, zero), hn::Le(x, hn::Set(floats, job.image.width))),
              hn::And(hn::Ge(y, zero), hn::Le(y, hn::Set(floats, job.image.height))));

  const Floats from_left = hn::Max(hn::IfThenElseZero(inside, hn::Sub(x, half)), zero);
  const Floats from_top = hn::Max(hn::IfThenElseZero(inside, hn::Sub(y, half)), zero);
  const Ints last_column = hn::Set(ints, job.image.width - 1);
  const Ints last_row = hn::Set(ints, job.image.height - 1);
  const Ints column = hn::Min(hn::ConvertTo(ints, from_left), last_column);
  const Ints line = hn::Min(hn::ConvertTo(ints, from_top), last_row);
  const Floats right_share = hn::Sub(from_left, hn::ConvertTo(floats, column));
  const Floats lower_share = hn::Sub(from_top, hn::ConvertTo(floats, line));

  const Ints size = hn::Set(ints, bytes_per_pixel(job.image.format));
  const Ints stride = hn::Set(ints, static_cast<int>(job.image.stride));
  const Ints upper = hn::Add(hn::Mul(line, stride), hn::Mul(column, size));
  const Ints lower = hn::Add(upper, hn::IfThenElseZero(hn::Lt(line, last_row), stride));
  const Ints to_right = hn::IfThenElseZero(hn::Lt(column, last_column), size);
  const Ints upper_left = load_pixels(job, upper);
  const Ints upper_right = load_pixels(job, hn::Add(upper, to_right));
  const Ints lower_left = load_pixels(job, lower);
  const Ints lower_right = load_pixels(job, hn::Add(lower, to_right));

  const auto sample = [&](int channel) HWY_ATTR {
    const int at = job.channels[channel];
    const Floats above = mix(channel_of(upper_left, at), channel_of(upper_right, at), right_share);
    const Floats below = mix(channel_of(lower_left, at), channel_of(lower_right, at), right_share);
    return hn::IfThenElse(inside, mix(above, below, lower_share),
                          hn::Set(floats, job.outside[channel]));
  };
  blue = hn::Add(blue, sample(0));
  green = hn::Add(green, sample(1));
  red = hn::Add(red, sample(2));
}

void run_warp(const WarpJob& job) {
  const FloatTag floats;
  const int lanes = static_cast<int>(hn::Lanes(floats));
  const Planes& output = job.output;
  for (int row = 0; row < output.height; ++row) {
    for (int column = 0; column < output.width; column += lanes) {
      Floats blue = hn::Zero(floats);
      Floats green = blue;
      Floats red = blue;
      const Floats columns = hn::Add(hn::Iota(floats, 0), hn::Set(floats, column));
      for (int down = 0; down < job.samples_down; ++down) {
        for (int across = 0; across < job.samples_across; ++across) {
          const Floats within = hn::Set(floats, (across + 0.5F) / job.samples_across);
          add_sample(job, hn::Add(columns, within), row + (down + 0.5F) / job.samples_down, blue,
                     green, red);
        }
      }
      const auto store = [&](int channel, Floats sum) HWY_ATTR {
        const Floats value =
            hn::MulAdd(sum, hn::Set(floats, job.gain[channel]), hn::Set(floats, job.bias[channel]));
        float* to = output.data + channel * output.plane_stride + row * output.row_stride + column;
        if (column + lanes <= output.width) return hn::StoreU(value, floats, to);
        float tail[16];
        hn::StoreU(value, floats, tail);
        std::copy_n(tail, output.width - column, to);
      };
      store(0, blue);
      store(1, green);
      store(2, red);
    }
  }
}

}  // namespace mortar::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace mortar::detail {
namespace {

HWY_EXPORT(run_warp);

/// Solves for the projection that takes the output's corners to `corners`.
void set_projection(WarpJob& job, const Corners& corners) {
  const auto [x0, y0] = corners[0];
  const auto [x1, y1] = corners[1];
  const auto [x2, y2] = corners[2];
  const auto [x3, y3] = corners[3];
  const float excess_x = (x0 - x1) + (x2 - x3);
  const float excess_y = (y0 - y1) + (y2 - y3);
  const float determinant = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2);
  float across = 0;
  float down = 0;
  if (determinant != 0) {
    across = (excess_x * (y3 - y2) - (x3 - x2) * excess_y) / determinant;
    down = ((x1 - x2) * excess_y - excess_x * (y1 - y2)) / determinant;
  }
  const float width = job.output.width;
  const float height = job.output.height;
  job.x = {(x1 - x0 + across * x1) / width, (x3 - x0 + down * x3) / height, x0};
  job.y = {(y1 - y0 + across * y1) / width, (y3 - y0 + down * y3) / height, y0};
  job.divisor = {across / width, down / height, 1};
}

/// A bilinear sample covers up to two pixels, so this many leave no pixel out.
int samples_for(float step_x, float step_y) {
  return static_cast<int>(std::clamp(std::ceil(std::hypot(step_x, step_y) / 2), 1.0F, 16.0F));
}

}  // namespace

void warp(ImageView image, const Corners& corners, const Colour& outside,
          const Normalisation& normalisation, const Planes& output) {
  image.stride = image.row(1) - image.data;
  const std::size_t size =
      (image.height - 1) * image.stride + image.width * bytes_per_pixel(image.format);
  std::array<std::uint8_t, 4> one_word{};
  if (size < one_word.size()) {
    std::memcpy(one_word.data(), image.data, size);
    image.data = one_word.data();
  }

  WarpJob job{.image = image,
              .last_word = std::max(static_cast<int>(size) - 4, 0),
              .channels = channel_offsets(image.format),
              .outside = outside,
              .output = output};
  set_projection(job, corners);
  job.samples_across = samples_for(job.x.per_column, job.y.per_column);
  job.samples_down = samples_for(job.x.per_row, job.y.per_row);
  for (int channel = 0; channel < 3; ++channel) {
    const float deviation = normalisation.deviation[channel];
    job.gain[channel] = 1 / (255 * deviation * job.samples_across * job.samples_down);
    job.bias[channel] = -normalisation.mean[channel] / deviation;
  }
  HWY_DYNAMIC_DISPATCH(run_warp)(job);
}

}  // namespace mortar::detail
#endif
