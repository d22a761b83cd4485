#include "ocr/detector.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace mortar::ocr {
namespace {

/// The model's sides are multiples of this.
constexpr int grid = 32;
/// A tile sees this far into its neighbours, so that its own part has no edge effects.
constexpr int context = 32;
/// The side of the squares in which contrast is measured.
constexpr int cell = 16;

/// Line heights in the detector's pixels: below the first it starts to miss and merge lines.
constexpr float small_height = 14;
constexpr float good_height = 22;
constexpr float large_height = 96;

/// The part of one axis that a tile sees, and the part for which its answer is kept.
struct Span {
  int begin;
  int end;
  int keep_begin;
  int keep_end;
};

std::vector<Span> split(int size, int tile_size) {
  if (size <= tile_size) return {{0, size, 0, size}};
  const int inner = size - 2 * context;
  const int room = tile_size / grid * grid - 2 * context;
  const int count = (inner + room - 1) / room;
  const auto boundary = [&](int index) { return context + inner / grid * index / count * grid; };
  std::vector<Span> spans;
  for (int index = 0; index < count; ++index) {
    const int from = boundary(index);
    const int to = boundary(index + 1);
    spans.push_back(
        {from - context, to + context, index == 0 ? 0 : from, index == count - 1 ? size : to});
  }
  return spans;
}

struct Contrast {
  int faint_cells = 0;
  int clear_cells = 0;
};

Contrast measure_contrast(const detail::Planes& tile, const detail::Normalisation& normalisation) {
  Contrast contrast;
  for (int top = 0; top < tile.height; top += cell) {
    for (int left = 0; left < tile.width; left += cell) {
      float range = 0;
      for (int channel = 0; channel < 3; ++channel) {
        const float* row = tile.data + channel * tile.plane_stride + top * tile.row_stride + left;
        std::array<float, cell> low;
        std::copy_n(row, cell, low.begin());
        std::array<float, cell> high = low;
        for (int y = 0; y < cell; ++y, row += tile.row_stride) {
          for (int x = 0; x < cell; ++x) {
            low[x] = std::min(low[x], row[x]);
            high[x] = std::max(high[x], row[x]);
          }
        }
        const float spread = std::ranges::max(high) - std::ranges::min(low);
        range = std::max(range, spread * normalisation.deviation[channel]);
      }
      contrast.faint_cells += range > 0.04F ? 1 : 0;
      contrast.clear_cells += range > 0.15F ? 1 : 0;
    }
  }
  return contrast;
}

void keep_tile(const Tensor<float>& tile, const Span& across, const Span& down, TextMap& map) {
  const int count = across.keep_end - across.keep_begin;
  for (int y = down.keep_begin; y < down.keep_end; ++y) {
    const float* from = &tile(0, 0, y - down.begin, across.keep_begin - across.begin);
    std::uint8_t* to = &map.levels[static_cast<std::size_t>(y) * map.width + across.keep_begin];
    for (int x = 0; x < count; ++x) to[x] = static_cast<std::uint8_t>(from[x] * 255);
  }
}

float thickness(const Line& line) { return std::min(width_of(line.box), height_of(line.box)); }

/// The height of the small print: a fifth of the long lines are lower. 0 if there are no lines.
float small_print_height(const std::vector<Line>& lines) {
  std::vector<float> heights;
  for (const float least_aspect : {2.0F, 0.0F}) {
    for (const Line& line : lines) {
      const float aspect = std::max(aspect_of(line.box), 1 / aspect_of(line.box));
      if (aspect >= least_aspect) heights.push_back(thickness(line));
    }
    if (!heights.empty()) break;
  }
  std::ranges::sort(heights);
  return heights.empty() ? 0 : heights[heights.size() / 5];
}

/// Most pages show their text well at under a megapixel, however many they have.
float first_scale(float width, float height) {
  const float by_area = std::sqrt(0.7F * 1e6F / (width * height));
  const float by_short_side = 512 / std::min(width, height);
  return std::clamp(std::max(by_area, by_short_side), 0.25F, 1.0F);
}

/// Text that is large in a closer look falls apart there, so the earlier boxes are kept for it.
void keep_large_lines(const std::vector<Line>& earlier, float scale, std::vector<Line>& lines) {
  for (const Line& large : earlier) {
    if (thickness(large) * scale < large_height || aspect_of(large.box) < 1) continue;
    const Point direction = direction_of(large.box);
    const Bounds bounds = bounds_of(large.box, direction);
    const auto is_part = [&](const Line& line) {
      const Bounds centre = bounds_of(std::array{point_in(line.box, 0.5F, 0.5F)}, direction);
      return centre.left > bounds.left && centre.left < bounds.right && centre.top > bounds.top &&
             centre.top < bounds.bottom;
    };
    const bool was_small_print = std::ranges::any_of(lines, [&](const Line& line) {
      return is_part(line) && thickness(line) < thickness(large) / 2 && aspect_of(line.box) > 4;
    });
    if (was_small_print) continue;
    std::erase_if(lines, is_part);
    lines.push_back(large);
  }
}

}  // namespace

Detector::Detector(const ReaderOptions& options)
    : network(options.models.detector, "detector", 4, options.detector.session, options),
      options_(options.detector),
      normalisation_(network.config.normalisation.value_or(detail::Normalisation())) {
  const auto choose = [](float& rule, std::optional<float> asked, std::optional<float> configured) {
    rule = asked.value_or(configured.value_or(rule));
  };
  choose(rules_.pixel_threshold, options_.pixel_threshold, network.config.pixel_threshold);
  choose(rules_.box_threshold, options_.box_threshold, network.config.box_threshold);
  choose(rules_.unclip_ratio, options_.unclip_ratio, network.config.unclip_ratio);
  rules_.dilate = options_.dilate;
  rules_.min_size = options_.min_box_size;
}

std::vector<Line> Detector::detect(Job& job, const Box& frame) const {
  const float width = width_of(frame);
  const float height = height_of(frame);
  const float limit = largest_scale(frame);
  const bool automatic = options_.scale == 0;
  Pass pass =
      look(job, frame, std::min(automatic ? first_scale(width, height) : options_.scale, limit));
  if (automatic) {
    const float affordable = std::clamp(std::sqrt(16e6F / (width * height)), 1.0F, 3.0F);
    pass = look_closer(job, frame, std::move(pass), std::min(affordable, limit));
  }

  std::vector<Line>& lines = pass.lines;
  join_touching(lines);
  if (options_.max_boxes > 0 && std::ssize(lines) > options_.max_boxes) {
    std::ranges::stable_sort(lines, std::greater(), &Line::score);
    lines.resize(options_.max_boxes);
  }
  for (Line& line : lines) {
    for (Point& corner : line.box) corner = point_in(frame, corner.x / width, corner.y / height);
  }
  return std::move(lines);
}

float Detector::largest_scale(const Box& frame) const {
  const float by_memory = std::sqrt(256e6F / (width_of(frame) * height_of(frame)));
  if (options_.max_side == 0) return by_memory;
  const int side = options_.max_side / grid * grid;
  return std::min(by_memory, side / std::max(width_of(frame), height_of(frame)));
}

Detector::Pass Detector::look_closer(Job& job, const Box& frame, Pass pass, float max_scale) const {
  while (pass.scale * 1.2F < max_scale) {
    const float height = small_print_height(pass.lines);
    float text_area = 0;
    for (const Line& line : pass.lines) text_area += width_of(line.box) * height_of(line.box);
    const bool is_small = height > 0 && height * pass.scale < small_height;
    // Detail that no line accounts for is either a picture or text too small to be seen.
    const bool may_hide_text = pass.scale < 0.6F && pass.detailed_area > 4 * text_area;
    if (!is_small && !may_hide_text) break;

    const float wanted = is_small ? good_height / height : std::min(2 * pass.scale, 1.0F);
    Pass closer = look(job, frame, std::min(wanted, max_scale));
    if (!is_small && closer.lines.size() <= pass.lines.size()) break;
    keep_large_lines(pass.lines, closer.scale, closer.lines);
    pass = std::move(closer);
    if (is_small) break;
  }
  return pass;
}

Detector::Pass Detector::look(Job& job, const Box& frame, float scale) const {
  const Point size{width_of(frame) * scale, height_of(frame) * scale};
  const auto padded = [&](float side) {
    // The model misses text that touches the edge, as it does in a tight crop.
    const int margin = std::min(size.x, size.y) < 256 ? 24 : 4;
    const int whole = round_up(static_cast<int>(std::ceil(side)) + 2 * margin, grid);
    return options_.max_side == 0 ? whole : std::min(whole, options_.max_side / grid * grid);
  };
  TextMap map{padded(size.x), padded(size.y)};
  map.levels.resize(static_cast<std::size_t>(map.width) * map.height);
  const Point origin{std::floor((map.width - size.x) / 2), std::floor((map.height - size.y) / 2)};
  const auto input_side = [&](const Span& span) {
    const int side = span.end - span.begin;
    if (!network.few_shapes) return side;
    return std::max(side, std::min(round_up(side, 480), options_.tile_size / grid * grid));
  };

  const std::vector<Span> columns = split(map.width, options_.tile_size);
  const std::vector<Span> rows = split(map.height, options_.tile_size);
  std::atomic<int> detailed_cells = 0;
  job.for_each(columns.size() * rows.size(), [&](std::size_t index) {
    const Span& across = columns[index % columns.size()];
    const Span& down = rows[index / columns.size()];
    const int width = input_side(across);
    const int height = input_side(down);
    const float left = across.begin - origin.x;
    const float top = down.begin - origin.y;
    Box box = box_of({left, top, left + width, top + height});
    for (Point& corner : box) corner = point_in(frame, corner.x / size.x, corner.y / size.y);

    Tensor<float> input({1, 3, height, width});
    job.crop(box, normalisation_, planes_of(input, 0, width));
    const Contrast contrast = measure_contrast(planes_of(input, 0, width), normalisation_);
    detailed_cells += contrast.clear_cells;
    if (contrast.faint_cells == 0) return;
    const Tensor<float> output = network.run(input, job);
    if (output.shape() != Shape{1, 1, height, width}) {
      detail::fail(ErrorCode::invalid_model, "the detector gave ", describe(output), " for ",
                   describe(input), "; expected one probability for each pixel");
    }
    keep_tile(output, across, down, map);
  });

  Pass pass{scale, find_lines(map, rules_), detailed_cells * cell * cell / (scale * scale)};
  for (Line& line : pass.lines) {
    for (Point& corner : line.box) corner = (corner - origin) * (1 / scale);
  }
  return pass;
}

}  // namespace mortar::ocr
