// A detector with its own pre- and post-processing: prints a box around each line of text, using
// any PaddleOCR detection model. mortar::ocr does this job properly; this shows how to do your own.
//
//   find_text MODEL IMAGE

#include <algorithm>
#include <cmath>
#include <iostream>

#include <mortar/image.hpp>
#include <mortar/mortar.hpp>

namespace {

struct Box {
  int left, top, right, bottom;  // the last two are just outside
};

/// The model takes planes of blue, green and red in [-1, 1], with sides that are multiples of 32.
mortar::Tensor<float> prepare(const mortar::Image& image) {
  const double scale = std::min(1.0, 960.0 / std::max(image.width(), image.height()));
  const auto fit = [&](int side) { return 32 * static_cast<int>(std::ceil(side * scale / 32)); };
  const mortar::Image small =
      mortar::resize(image, fit(image.width()), fit(image.height()), mortar::PixelFormat::bgr);

  mortar::Tensor<float> input({1, 3, small.height(), small.width()});
  for (int channel = 0; channel < 3; ++channel) {
    const std::span<float> plane = input.slice(0, channel).data();
    for (std::size_t i = 0; i < plane.size(); ++i) {
      plane[i] = small.pixels()[3 * i + channel] / 127.5F - 1;
    }
  }
  return input;
}

/// Erases the patch of text pixels that starts at (x, y), and returns its bounds.
Box take_patch(const mortar::TensorView<float>& map, int x, int y, float threshold) {
  Box box{x, y, x, y};
  for (std::vector<std::pair<int, int>> open{{x, y}}; !open.empty();) {
    std::tie(x, y) = open.back();
    open.pop_back();
    if (x < 0 || y < 0 || x >= map.shape()[1] || y >= map.shape()[0]) continue;
    if (!(std::exchange(map(y, x), 0) > threshold)) continue;
    box = {std::min(box.left, x), std::min(box.top, y), std::max(box.right, x + 1),
           std::max(box.bottom, y + 1)};
    open.insert(open.end(), {{x - 1, y}, {x + 1, y}, {x, y - 1}, {x, y + 1}});
  }
  return box;
}

/// The model marks only the core of a line, so each patch grows by its area over its perimeter.
std::vector<Box> find_boxes(const mortar::TensorView<float>& map, const mortar::Image& image) {
  constexpr float threshold = 0.3F;
  const auto to_image = [](double position, std::int64_t map_side, int image_side) {
    return std::clamp(static_cast<int>(position * image_side / map_side), 0, image_side);
  };
  const auto to_x = [&](double x) { return to_image(x, map.shape()[1], image.width()); };
  const auto to_y = [&](double y) { return to_image(y, map.shape()[0], image.height()); };

  std::vector<Box> boxes;
  for (int y = 0; y < map.shape()[0]; ++y) {
    for (int x = 0; x < map.shape()[1]; ++x) {
      if (!(map(y, x) > threshold)) continue;
      const auto [left, top, right, bottom] = take_patch(map, x, y, threshold);
      const double width = right - left;
      const double height = bottom - top;
      if (std::min(width, height) < 3) continue;
      const double grow = 1.5 * width * height / (2 * (width + height));
      boxes.push_back(
          {to_x(left - grow), to_y(top - grow), to_x(right + grow), to_y(bottom + grow)});
    }
  }
  return boxes;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: find_text MODEL IMAGE\n";
    return 2;
  }
  const mortar::Session detector(argv[1]);
  const mortar::Image image = mortar::load_image(argv[2]);
  mortar::Tensor<float> probabilities = detector.run({prepare(image)})[0].as<float>();
  for (const Box& box : find_boxes(probabilities.slice(0, 0), image)) {
    std::cout << box.left << ' ' << box.top << ' ' << box.right << ' ' << box.bottom << '\n';
  }
} catch (const mortar::Error& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
