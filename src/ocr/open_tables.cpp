#include <algorithm>

#include "ocr/tables.hpp"
#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

bool has_text(const Phrase& phrase) { return !phrase.words.empty(); }

bool is_number(const Phrase& phrase) {
  const std::u32string text = phrase.text();
  return std::ranges::count_if(text, is_digit) > std::ranges::count_if(text, is_letter);
}

Bounds extent_of(const Record& record) {
  Bounds bounds;
  for (const Phrase& phrase : record) bounds.add(phrase);
  return bounds;
}

/// The stretches that phrases cover, from first to last. One that is `near` another joins it.
std::vector<Bounds> cover(std::vector<Bounds> spans, float near) {
  std::ranges::sort(spans, {}, &Bounds::left);
  std::vector<Bounds> joined;
  for (const Bounds& span : spans) {
    if (joined.empty() || span.left > joined.back().right + near) joined.emplace_back();
    joined.back().add(span);
  }
  return joined;
}

/// How many columns a phrase lies on.
std::ptrdiff_t reach_of(const Bounds& phrase, const std::vector<Bounds>& columns) {
  return std::ranges::count_if(
      columns, [&](const Bounds& column) { return horizontal_gap(column, phrase) < 0; });
}

/// Cells that stand close come as one phrase. It is cut at each wide space that no column covers.
std::vector<Phrase> cut_between(const std::vector<Phrase>& phrases,
                                const std::vector<Bounds>& columns) {
  std::vector<Phrase> parts;
  for (const Phrase& phrase : phrases) {
    std::vector<float> spaces;
    for (std::size_t index = 1; index < phrase.words.size(); ++index) {
      spaces.push_back(phrase.words[index].left - phrase.words[index - 1].right);
    }
    const float widest_space =
        std::max(0.45F * phrase.height(), spaces.size() > 3 ? 1.3F * median(spaces) : 0);
    parts.emplace_back();
    for (const PlacedWord& word : phrase.words) {
      const Bounds& before = parts.back();
      const auto starts_here = [&](const Bounds& column) {
        return column.left > before.right && horizontal_gap(column, word) < 0;
      };
      if (has_text(parts.back()) && word.left - before.right > widest_space &&
          reach_of(before, columns) > 0 && std::ranges::any_of(columns, starts_here)) {
        parts.emplace_back();
      }
      parts.back().add(word);
    }
  }
  return parts;
}

/// Whether each of a row's cells is within one column or aligned with it, and alone there.
bool keeps_to(const Row& row, const std::vector<Bounds>& columns) {
  const float slack = row.line_height;
  const std::vector<Phrase> phrases = cut_between(row.phrases, columns);
  return std::ranges::all_of(phrases, [&](const Phrase& phrase) {
    const auto suits = [&](const Bounds& column) {
      const bool is_aligned =
          (phrase.left > column.left - slack && phrase.right < column.right + slack) ||
          std::abs(phrase.left - column.left) < slack ||
          std::abs(phrase.right - column.right) < slack ||
          std::abs(phrase.centre() - column.centre()) < slack / 2;
      const auto is_on = [&](const Phrase& each) { return horizontal_gap(each, column) < 0; };
      return !is_on(phrase) || (is_aligned && std::ranges::count_if(phrases, is_on) == 1);
    };
    return reach_of(phrase, columns) < 2 && std::ranges::all_of(columns, suits);
  });
}

/// Whether the rows after a pause in a table are those of another, perhaps under a heading: they
/// repeat its header, or have other columns. Unless they stand apart, the very first must have.
bool start_another(std::span<const Row> rows, const Row& header, const std::vector<Bounds>& columns,
                   bool stand_apart) {
  int asked = 0;
  int misfits = 0;
  for (const Row& row : rows.first(std::min<std::size_t>(rows.size(), 6))) {
    if (row.phrases.size() < 2) continue;
    if (asked == 0 &&
        std::ranges::equal(row.phrases, header.phrases, {}, &Phrase::text, &Phrase::text))
      return true;
    misfits += keeps_to(row, columns) ? 0 : 1;
    if (++asked == 3 || (misfits == 0 && !stand_apart)) break;
  }
  return misfits >= (stand_apart && rows[0].phrases.size() == 1 ? 1 : 2);
}

/// The number of rows that keep to the columns of those above them.
std::size_t count_rows(std::span<const Row> rows) {
  std::vector<Bounds> columns(rows[0].phrases.begin(), rows[0].phrases.end());
  const float line_height = rows[0].line_height;
  std::vector<float> steps;
  std::size_t count = 1;
  for (std::size_t index = 1; index < rows.size(); ++index) {
    const Row& row = rows[index];
    const float step = row.level - rows[index - 1].level;
    const float usual = steps.size() < 2 ? INFINITY : std::ranges::max(steps);
    if (step > std::min(4.5F * line_height, 1.5F * usual + line_height)) break;
    const std::vector<Phrase> phrases = cut_between(row.phrases, columns);
    const bool stands_apart = step > 1.15F * usual;
    const bool may_be_heading = phrases.size() == 1 && phrases[0].left < columns[0].right &&
                                step > 1.45F * line_height && count >= 3;
    if ((stands_apart || may_be_heading) &&
        start_another(rows.subspan(index), rows[0], columns, stands_apart)) {
      break;
    }
    std::vector<Bounds> spans = columns;
    bool bridges = false;
    for (const Phrase& phrase : phrases) {
      // A cell may span columns, but then it does not move their edges.
      const bool is_spanning = reach_of(phrase, columns) > 1;
      if (!is_spanning) spans.push_back(phrase);
      bridges |= is_spanning;
    }
    if (bridges && (phrases.size() == 1 || spans.size() == columns.size())) break;
    spans = cover(std::move(spans), 0);
    if (spans.size() < 2) break;
    columns = std::move(spans);
    steps.push_back(step);
    // A row of one phrase counts if the table goes on after it, or if a cell plainly does.
    const bool ends_cell =
        index == count && step < 1.45F * line_height &&
        (phrases[0].left > columns[0].right || is_lower_case(phrases[0].text()[0]));
    if (phrases.size() > 1 || ends_cell) count = index + 1;
    if (index >= count + 4) break;
  }
  return count;
}

/// Columns are what is left of the rows when the few phrases that span a gap are set aside.
std::vector<Bounds> find_columns(std::span<const Row> rows) {
  std::vector<Bounds> spans;
  for (const Row& row : rows) {
    for (const Phrase& phrase : row.phrases) {
      const auto is_spanned = [&](const Row& other) {
        return std::ranges::count_if(other.phrases, [&](const Phrase& each) {
                 return horizontal_gap(each, phrase) < 0;
               }) > 1;
      };
      const std::size_t step = rows.size() / 32 + 1;
      std::size_t spanned = 0;
      std::size_t asked = 0;
      for (std::size_t index = 0; index < rows.size(); index += step, ++asked)
        spanned += is_spanned(rows[index]) ? 1 : 0;
      if (3 * spanned < asked) spans.push_back(phrase);
    }
  }
  return cover(std::move(spans), 0);
}

/// The first column that a phrase lies on, or else the nearest.
std::size_t column_of(const Phrase& phrase, const std::vector<Bounds>& columns) {
  const auto distance = [&](const Bounds& column) {
    return std::max(horizontal_gap(column, phrase), 0.0F);
  };
  return std::ranges::min_element(columns, {}, distance) - columns.begin();
}

std::vector<Record> make_records(std::span<const Row> rows, const std::vector<Bounds>& columns) {
  std::vector<Record> records;
  for (const Row& row : rows) {
    Record& record = records.emplace_back(columns.size());
    for (const Phrase& phrase : cut_between(row.phrases, columns))
      record[column_of(phrase, columns)].add(phrase);
  }
  return records;
}

/// A heading that is not above its values makes a column of its own, which no row shares with them.
void join_offset_columns(std::span<const Row> rows, std::vector<Bounds>& columns) {
  const std::vector<Record> records = make_records(rows, columns);
  std::vector<Bounds> joined{columns[0]};
  const auto is_heading_only = [&](std::size_t column) {
    return std::none_of(records.begin() + 1, records.end(),
                        [&](const Record& record) { return has_text(record[column]); });
  };
  bool was_joined = false;
  for (std::size_t column = 1; column < columns.size(); ++column) {
    was_joined = !was_joined && has_text(records[0][column - 1]) != has_text(records[0][column]) &&
                 is_heading_only(column - 1) != is_heading_only(column);
    if (!was_joined) joined.emplace_back();
    joined.back().add(columns[column]);
  }
  columns = std::move(joined);
}

/// Whether the records have enough in several columns, and are not a list's markers and items.
bool is_table(const std::vector<Record>& records) {
  const auto is_full = [](const Record& record) {
    return std::ranges::count_if(record, has_text) > 1;
  };
  const auto full = std::ranges::count_if(records, is_full);
  const auto is_item = [](const Record& record) {
    return !has_text(record[0]) || is_list_marker(record[0].text());
  };
  std::size_t used = 0;
  for (std::size_t column = 0; column < records[0].size(); ++column) {
    used += std::ranges::count_if(
                records, [&](const Record& record) { return has_text(record[column]); }) > 1
                ? 1
                : 0;
  }
  if (used < 2 || (used == 2 && std::ranges::all_of(records, is_item))) return false;
  return full >= (used == 2 ? 3 : 2);
}

/// Where rules part most rows, they part all.
void follow_rules(std::span<const Record> records, const Rules& rules, std::vector<bool>& starts) {
  Bounds whole;
  for (const Record& record : records) whole.add(extent_of(record));
  std::vector<bool> ruled(records.size(), true);
  for (std::size_t index = 1; index < records.size(); ++index) {
    const float above = extent_of(records[index - 1]).middle();
    const float below = extent_of(records[index]).middle();
    ruled[index] = std::ranges::any_of(rules.across, [&](const Bounds& rule) {
      return rule.middle() > above && rule.middle() < below &&
             -horizontal_gap(rule, whole) > 0.7F * whole.width();
    });
    starts[index] = starts[index] || ruled[index];
  }
  const auto bands = std::ranges::count(ruled, true);
  if (bands >= 4 && 3 * bands > 2 * std::ranges::count(starts, true)) starts = ruled;
}

}  // namespace

std::vector<bool> find_row_starts(std::span<const Record> records) {
  enum class Kind { starts, may_go_on, goes_on };
  std::vector<Kind> kinds(records.size(), Kind::starts);
  std::vector<float> steps(records.size());
  std::vector<float> steps_to_starts;
  std::vector<float> heights;
  std::ptrdiff_t most = 0;
  for (const Record& record : records)
    most = std::max(most, std::ranges::count_if(record, has_text));
  Record above = records[0];
  for (std::size_t index = 1; index < records.size(); ++index) {
    const Record& record = records[index];
    steps[index] = extent_of(record).middle() - extent_of(records[index - 1]).middle();
    const auto filled = std::ranges::count_if(record, has_text);
    bool repeats_number = false;
    std::ptrdiff_t lowered = 0;
    for (std::size_t column = 0; column < record.size(); ++column) {
      if (!has_text(record[column])) continue;
      heights.push_back(record[column].height());
      if (!has_text(above[column])) continue;
      repeats_number |= is_number(record[column]) && is_number(above[column]);
      // A header in capitals may well stand above single words in lower case.
      lowered += is_lower_case(record[column].text()[0]) && above[column].words.size() > 1 &&
                         !is_lower_case(above[column].text()[0])
                     ? 1
                     : 0;
    }
    const bool is_partial =
        filled < most || std::ranges::count_if(records[index - 1], has_text) < most;
    if (!repeats_number && (is_partial || lowered > 0)) kinds[index] = Kind::may_go_on;
    if (!repeats_number && filled < most &&
        (lowered == filled || (filled == 1 && !has_text(record[0]) &&
                               !is_number(*std::ranges::find_if(record, has_text))))) {
      kinds[index] = Kind::goes_on;
    }
    if (kinds[index] != Kind::goes_on) steps_to_starts.push_back(steps[index]);
    for (std::size_t column = 0; column < record.size(); ++column) {
      if (kinds[index] != Kind::goes_on && has_text(record[column])) above[column] = record[column];
    }
  }
  // The lines of a cell are closer than the rows are, if anything is.
  std::ranges::sort(steps_to_starts);
  const float row_step =
      steps_to_starts.empty() ? INFINITY : steps_to_starts[steps_to_starts.size() * 2 / 3];
  const float line_height = median(heights);
  std::vector<bool> starts(records.size(), true);
  for (std::size_t index = 1; index < records.size(); ++index) {
    const float step = steps[index];
    const bool is_close = step < 1.6F * line_height;
    const bool goes_on = step < 0.75F * line_height ||
                         (kinds[index] == Kind::goes_on && is_close && step < 1.1F * row_step) ||
                         (kinds[index] == Kind::may_go_on && is_close && step < 0.85F * row_step);
    starts[index] = !goes_on;
  }
  return starts;
}

std::optional<std::pair<Table, std::size_t>> open_table_at(std::span<const Row> rows,
                                                           const Rules& rules) {
  if (rows[0].phrases.size() < 2) return std::nullopt;
  rows = rows.first(count_rows(rows));
  std::vector<Bounds> columns = find_columns(rows);
  if (rows.size() < 2 || columns.size() < 2) return std::nullopt;
  join_offset_columns(rows, columns);
  const std::vector<Record> records = make_records(rows, columns);
  if (!is_table(records)) return std::nullopt;
  std::vector<bool> starts = find_row_starts(records);
  follow_rules(records, rules, starts);
  if (std::ranges::count(starts, true) < 2) return std::nullopt;

  Table table;
  int row = -1;
  for (std::size_t index = 0; index < records.size(); ++index) {
    if (starts[index]) ++row;
    const Record& record = records[index];
    for (int column = 0; column < std::ssize(columns); ++column) {
      if (!has_text(record[column])) continue;
      int end = column + 1;
      while (end < std::ssize(columns) && !has_text(record[end]) &&
             record[column].right > columns[end].left)
        ++end;
      table.cells.push_back({row, column, 1, end - column, {record[column]}});
    }
  }
  table.tidy();
  return std::pair(std::move(table), rows.size());
}

}  // namespace mortar::ocr
