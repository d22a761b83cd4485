#include "ocr/detector.hpp"

#include <algorithm>
#include <mutex>

#include "ocr/large_print.hpp"
#include "ocr/scale.hpp"
#include "support/text.hpp"

namespace mortar::ocr {
namespace {

/// The model's sides are multiples of this.
constexpr int grid = 32;
/// A tile sees this far into its neighbours, so that its own part has no edge effects.
constexpr int context = 32;
/// This near a seam, a pixel is text if either tile says so.
constexpr int shared = 24;

Box part_of(const Box& frame, const Bounds& part) {
  Box box = box_of(part);
  for (Point& corner : box) {
    corner = point_in(frame, corner.x / width_of(frame), corner.y / height_of(frame));
  }
  return box;
}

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
    spans.push_back({from - context, to + context, index == 0 ? 0 : from - shared,
                     index == count - 1 ? size : to + shared});
  }
  return spans;
}

void keep_tile(const Tensor<float>& tile, const Span& across, const Span& down, TextMap& map) {
  const int count = across.keep_end - across.keep_begin;
  for (int y = down.keep_begin; y < down.keep_end; ++y) {
    const float* from = &tile(0, 0, y - down.begin, across.keep_begin - across.begin);
    std::uint8_t* to = &map.levels[static_cast<std::size_t>(y) * map.width + across.keep_begin];
    for (int x = 0; x < count; ++x)
      to[x] = std::max(to[x], static_cast<std::uint8_t>(from[x] * 255));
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
    if (const float scale = scale_for_large_print(pass.lines, pass.seams, pass.scale); scale > 0)
      keep_large_print(look(job, frame, scale).lines, pass.scale, pass.lines);
    const float affordable = std::clamp(std::sqrt(16e6F / (width * height)), 1.0F, 3.0F);
    pass = look_closer(job, frame, std::move(pass), std::min(affordable, limit));
  }

  std::vector<Line>& lines = pass.lines;
  join_touching(lines);
  if (options_.max_boxes > 0 && std::ssize(lines) > options_.max_boxes) {
    std::ranges::sort(lines, std::greater(), &Line::score);
    lines.resize(options_.max_boxes);
  }
  for (Line& line : lines) {
    for (Point& corner : line.box) corner = point_in(frame, corner.x / width, corner.y / height);
  }
  return std::move(lines);
}

float Detector::largest_scale(const Box& frame) const {
  // The second bound is for thin images, whose short side is padded.
  const float by_memory = std::min(std::sqrt(256e6F / (width_of(frame) * height_of(frame))),
                                   1e6F / std::max(width_of(frame), height_of(frame)));
  if (options_.max_side == 0) return by_memory;
  const int side = options_.max_side / grid * grid;
  return std::min(by_memory, side / std::max(width_of(frame), height_of(frame)));
}

/// Where there must be several tiles, half-size ones cost little more and halve the memory.
int Detector::tile_height(int tile_width, int map_height) const {
  const int size = options_.tile_size;
  if (network.few_shapes || map_height <= size) return size;
  return std::clamp(size * size / 2 / tile_width, 256, size);
}

Detector::Pass Detector::look_closer(Job& job, const Box& frame, Pass pass, float max_scale) const {
  if (max_scale < 1.2F * pass.scale) return pass;
  float height = small_print_height(pass.lines);
  if (!is_too_small(height, pass.scale)) height = probe_for_small_print(job, frame, pass);
  if (!is_too_small(height, pass.scale)) return pass;
  Pass closer = look(job, frame, std::min(scale_for(height), max_scale));
  keep_large_print(std::move(pass.lines), closer.scale, closer.lines);
  return closer;
}

/// Detail that no line accounts for is either a picture or text too small to be seen.
float Detector::probe_for_small_print(Job& job, const Box& frame, const Pass& pass) const {
  if (pass.scale > 0.6F) return 0;
  const float scale = std::min(3 * pass.scale, 1.0F);
  const float side = 312 / scale;
  std::vector<Line> missed;
  for (const Point place : unexplained_places(pass.detail, pass.lines, side)) {
    const Point origin = place - Point{side / 2, side / 2};
    const Box part = part_of(frame, {origin.x, origin.y, origin.x + side, origin.y + side});
    for (Line& line : look(job, part, scale).lines) {
      const Point centre = origin + point_in(line.box, 0.5F, 0.5F);
      if (elongation(line) > 4 && !is_on_a_line(centre, pass.lines))
        missed.push_back(std::move(line));
    }
  }
  return missed.size() >= 2 || pass.lines.empty() ? small_print_height(missed) : 0;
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
  const std::vector<Span> rows = split(map.height, tile_height(columns[0].end, map.height));
  std::vector<std::vector<Point>> detail(columns.size() * rows.size());
  std::mutex map_mutex;
  job.for_each(detail.size(), [&](std::size_t index) {
    const Span& across = columns[index % columns.size()];
    const Span& down = rows[index / columns.size()];
    const int width = input_side(across);
    const int height = input_side(down);
    const Point first = (Point{1.0F * across.begin, 1.0F * down.begin} - origin) * (1 / scale);
    const Box box =
        part_of(frame, {first.x, first.y, first.x + width / scale, first.y + height / scale});

    Tensor<float> input({1, 3, height, width});
    job.crop(box, normalisation_, planes_of(input, 0, width));
    const Contrast contrast = measure_contrast(planes_of(input, 0, width), normalisation_);
    if (contrast.is_blank) return;
    for (const Point point : contrast.detail) detail[index].push_back(first + point * (1 / scale));
    const Tensor<float> output = network.run(input, job);
    if (output.shape() != Shape{1, 1, height, width}) {
      detail::fail(ErrorCode::invalid_model, "the detector gave ", describe(output), " for ",
                   describe(input), "; expected one probability for each pixel");
    }
    const std::lock_guard lock(map_mutex);
    keep_tile(output, across, down, map);
  });

  Pass pass{scale, find_lines(map, rules_)};
  const auto seam_of = [&](const Span& span, float offset) {
    return std::pair((span.begin - offset) / scale, (span.begin + 2 * context - offset) / scale);
  };
  for (const Span& across : std::span(columns).subspan(1)) {
    const auto [left, right] = seam_of(across, origin.x);
    pass.seams.push_back({left, 0, right, height_of(frame)});
  }
  for (const Span& down : std::span(rows).subspan(1)) {
    const auto [top, bottom] = seam_of(down, origin.y);
    pass.seams.push_back({0, top, width_of(frame), bottom});
  }
  for (const auto& points : detail)
    pass.detail.insert(pass.detail.end(), points.begin(), points.end());
  for (Line& line : pass.lines) {
    for (Point& corner : line.box) corner = (corner - origin) * (1 / scale);
  }
  return pass;
}

}  // namespace mortar::ocr
