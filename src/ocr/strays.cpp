#include "ocr/strays.hpp"

#include <algorithm>

#include "ocr/row_ink.hpp"
#include "ocr/unicode.hpp"
#include "ocr/words.hpp"

namespace mortar::ocr {
namespace {

// Lengths are in heights of the line's box, as in `RowInk`.

float gap_between(const Bounds& a, const Bounds& b) {
  return std::max(a.left, b.left) - std::min(a.right, b.right);
}

/// Not a rule, a picture or the tip of another row.
bool is_in_row(const Blob& blob, const RowInk& row) {
  return blob.top > -0.15F && blob.bottom < 1.15F && blob.left > row.seen.left + 0.02F &&
         blob.right < row.seen.right - 0.02F;
}

bool is_flat(const Blob& blob) {
  return blob.height() < 0.23F && blob.middle() > 0.33F && blob.middle() < 0.75F;
}

bool stands_clear(const Blob& blob, const RowInk& row, float by) {
  return std::ranges::none_of(row.blobs, [&](const Blob& other) {
    return &other != &blob && is_in_row(other, row) && other.bottom > 0.15F && other.top < 0.85F &&
           gap_between(blob, other) < by;
  });
}

bool is_dash(const Blob& blob, const RowInk& row) {
  if (!is_in_row(blob, row) || !is_flat(blob) || blob.peak < 140 || blob.fill < 0.7F) return false;
  if (blob.width() < std::max(0.15F, 1.45F * blob.height()) || blob.width() > 1) return false;
  const auto makes_dashed_line = [&](const Blob& other) {
    return &other != &blob && is_flat(other) && gap_between(blob, other) < 1;
  };
  return stands_clear(blob, row, 0.12F) && std::ranges::none_of(row.blobs, makes_dashed_line);
}

/// A check box or a round button is wider.
bool may_be_digit(const Blob& blob, const RowInk& row) {
  return is_in_row(blob, row) && blob.height() > 0.35F && blob.width() < 0.9F * blob.height() &&
         blob.peak >= 140 && gap_between(blob, {0, 0, row.length, 1}) > 0.2F &&
         stands_clear(blob, row, 0.4F);
}

bool starts_amount(char32_t code) {
  return is_digit(code) || std::u32string_view(U"$£€¥").find(code) != std::u32string_view::npos;
}

/// The gap from a dash to the line's first character, or infinity if that is not what follows it.
float gap_to_line(const Blob& dash, const RowInk& row) {
  const auto next = std::ranges::find_if(row.blobs, [&](const Blob& blob) {
    return &blob != &dash && blob.bottom > 0.3F && blob.top < 0.7F && blob.width() < 4 &&
           blob.right > std::min(dash.left, 0.0F);
  });
  const bool follows = next != row.blobs.end() && next->left > dash.right && next->right > 0;
  return follows ? next->left - dash.right : INFINITY;
}

void put_minus_before(Line& line, const Box& dash, bool is_apart) {
  line.text.insert(0, is_apart ? "- " : "-");
  if (is_apart) line.words.insert(line.words.begin(), {"", line.score, dash});
  const auto extend = [&](Box& box) {
    Bounds bounds = bounds_of(box, direction_of(box));
    bounds.left = std::min(bounds.left, bounds_of(dash, direction_of(box)).left);
    box = box_of(bounds, direction_of(box));
  };
  line.words[0].text.insert(0, "-");
  extend(line.words[0].box);
  extend(line.box);
}

bool is_taken(const Box& box, const std::vector<Line>& lines) {
  return std::ranges::any_of(lines, [&](const Line& line) {
    return std::max(share_within(box, line.box), share_within(line.box, box)) > 0.4F;
  });
}

bool is_in_column_of_numbers(const Box& box, const std::vector<Line>& lines, Point direction) {
  const Bounds own = bounds_of(box, direction);
  return std::ranges::any_of(lines, [&](const Line& line) {
    const Bounds other = bounds_of(line.box, direction);
    return gap_between(own, other) < 0 && other.width() < 6 * own.height() &&
           std::abs(own.middle() - other.middle()) < 12 * own.height() &&
           std::ranges::any_of(line.text, is_digit);
  });
}

/// Alone in a box, a dash is read as almost anything: a quote, a digit or the Chinese for one.
/// Empties such a line. Fails if the dash belongs to a reading that may be right.
bool clear_misreading(const Blob& dash, const RowInk& row, bool has_chinese,
                      std::vector<Line>& lines) {
  const Box box = row.box_of(dash);
  for (Line& line : lines) {
    if (!is_lone(line) || share_within(box, line.box) < 0.5F) continue;
    const auto is_other_ink = [&](const Blob& blob) {
      return &blob != &dash && share_within(row.box_of(blob), line.box) > 0.5F;
    };
    const char32_t code = decode_utf8(line.text)[0];
    const bool is_long = code == U'–' || code == U'—' || (code == U'一' && has_chinese);
    if ((is_long && dash.width() > 0.55F) || std::ranges::any_of(row.blobs, is_other_ink))
      return false;
    line.text.clear();
  }
  return true;
}

void add_dashes(const std::vector<RowInk>& rows, std::vector<Line>& lines) {
  const bool has_chinese = std::ranges::any_of(lines, [](const Line& line) {
    return line.text != "一" && std::ranges::any_of(decode_utf8(line.text), is_ideographic);
  });
  std::vector<Line> alone;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const RowInk& row = rows[index];
    Line& line = lines[index];
    for (const Blob& blob : row.blobs) {
      if (line.text.empty() || !is_dash(blob, row)) continue;
      const Box box = row.box_of({blob.left - 0.1F, 0, blob.right + 0.1F, 1});
      const float gap = gap_to_line(blob, row);
      const std::u32string text = decode_utf8(line.text);
      // Within the box too, since the recogniser may pass over it.
      const bool is_minus =
          gap < 1.5F && starts_amount(text[0]) && std::ranges::none_of(text, is_right_to_left);
      // A crease in the paper looks like a dash, so one is believed only among numbers.
      const bool is_cell = gap_between(blob, {0, 0, row.length, 1}) > 0 &&
                           (starts_amount(blob.left < 0 ? text[0] : text.back()) ||
                            is_in_column_of_numbers(box, lines, row.direction));
      if (!(is_minus || is_cell) || !clear_misreading(blob, row, has_chinese, lines)) continue;
      if (is_minus && !line.text.empty()) {
        put_minus_before(line, box, gap > 0.3F);
      } else {
        alone.push_back({"-", line.score, box, {{"-", line.score, box}}});
      }
    }
  }
  std::erase_if(lines, [](const Line& line) { return line.text.empty(); });
  for (Line& dash : alone) {
    if (!is_taken(dash.box, lines)) lines.push_back(std::move(dash));
  }
}

std::vector<Box> find_digits(const std::vector<RowInk>& rows, const std::vector<Line>& lines,
                             Point direction) {
  std::vector<Line> found;
  for (const RowInk& row : rows) {
    for (const Blob& blob : row.blobs) {
      if (!may_be_digit(blob, row)) continue;
      const Box box = row.box_of(blob.grown(0.25F * blob.height()));
      if (!is_taken(box, found) && !is_taken(box, lines) &&
          is_in_column_of_numbers(box, lines, direction)) {
        found.push_back({.box = box});
      }
    }
  }
  return boxes_of(found);
}

/// A lone ring has no neighbour in its line to say that it is a zero, but it has its column.
void settle_zero(Line& line, const std::vector<Line>& lines, Point direction) {
  if ((line.text == "o" || line.text == "O") && line.score < 0.9F && aspect_of(line.box) < 0.9F &&
      is_in_column_of_numbers(line.box, lines, direction)) {
    line.text = line.words[0].text = "0";
  }
}

}  // namespace

void add_strays(Job& job, const Recogniser& recogniser, std::span<const int> allowed,
                Point direction, std::vector<Line>& lines) {
  const auto is_allowed = [&](char32_t code) {
    const auto is_it = [&](int label) { return recogniser.dictionary[label][0] == code; };
    return allowed.empty() || std::ranges::any_of(allowed, is_it);
  };
  const std::vector<RowInk> rows = measure_rows(job, lines, direction);
  if (is_allowed('-')) add_dashes(rows, lines);
  const std::vector<Box> boxes = find_digits(rows, lines, direction);
  for (Line& line : recogniser.recognise(job, boxes, {}, Recogniser::Padding::always)) {
    settle_zero(line, lines, direction);
    if (line.text.size() == 1 && is_digit(line.text[0]) && is_allowed(line.text[0]))
      lines.push_back(std::move(line));
  }
  if (!is_allowed('0')) return;
  for (Line& line : lines) settle_zero(line, lines, direction);
}

}  // namespace mortar::ocr
