#include "ocr/structure.hpp"

#include <algorithm>
#include <utility>

#include "ocr/columns.hpp"
#include "ocr/paragraphs.hpp"
#include "ocr/tables.hpp"
#include "ocr/unicode.hpp"

namespace mortar::ocr {
namespace {

class Arranger {
 public:
  Arranger(Page& page, ImageView image, int quarters)
      : page_(page), frame_(page.lines, quarters), paragraphs_(page.lines, prints_of(page, image)) {
    std::vector<Bounds> text;
    for (std::size_t index = 0; index < page.lines.size(); ++index) {
      items_.push_back(frame_.item_of(page.lines[index], index));
      items_.back().size = paragraphs_.size_of(index);
      words_.push_back(place_words(page.lines[index], index, frame_));
      text.push_back(frame_.flipped(frame_.place_of(page.lines[index].box)));
    }
    if (page.vertical || page.lines.size() < 2) return;
    rules_ = find_rules(image, frame_.direction, text);
    for (std::vector<Bounds>* kind : {&rules_.across, &rules_.down}) {
      for (Bounds& rule : *kind) rule = frame_.flipped(rule);
    }
    tables_ = take_ruled_tables(rules_, words_);
  }

  void run(bool columns) {
    // A ruled table takes its place on the page as one item, numbered after the lines.
    Items loose;
    for (Item item : items_) {
      item.is_prose = item.is_prose && !lies_between_rules(item);
      if (!words_[item.line].empty()) loose.push_back(item);
    }
    for (std::size_t index = 0; index < tables_.size(); ++index) {
      loose.push_back({tables_[index], items_.size() + index});
    }
    for (Items& region : find_regions(std::move(loose), columns)) add_region(std::move(region));
    paragraphs_.rank_headings(drafts_);

    std::vector<Line> sorted;
    std::vector<int> places(order_.size());
    for (const std::size_t line : order_) {
      places[line] = static_cast<int>(sorted.size());
      sorted.push_back(std::move(page_.lines[line]));
    }
    page_.lines = std::move(sorted);
    for (Draft& draft : drafts_) {
      std::vector<int>& lines = draft.block.lines;
      for (int& line : lines) line = places[line];
      std::ranges::sort(lines);
      lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
      draft.block.box = box_around(draft);
      page_.blocks.push_back(std::move(draft.block));
    }
  }

 private:
  static std::vector<Print> prints_of(const Page& page, ImageView image) {
    std::vector<Print> prints;
    prints.reserve(page.lines.size());
    for (const Line& line : page.lines) {
      prints.push_back(page.vertical ? Print{0.75F * height_of(line.box)}
                                     : measure_print(image, line));
    }
    return prints;
  }

  bool lies_between_rules(const Item& item) const {
    const auto is_ruled = [&](float from, float to) {
      return std::ranges::any_of(rules_.across, [&](const Bounds& rule) {
        return rule.middle() > from && rule.middle() < to && horizontal_gap(rule, item) < 0 &&
               rule.width() > 1.5F * item.width();
      });
    };
    return is_ruled(item.top - item.height(), item.middle()) &&
           is_ruled(item.middle(), item.bottom + item.height());
  }

  Box box_around(const Bounds& bounds) const {
    Box box = box_of(frame_.flipped(bounds), frame_.direction);
    clip(box, page_.width, page_.height);
    return box;
  }

  void add_region(Items region) {
    Bounds column;
    for (const Item& item : region) column.add(item);
    const auto is_line = [&](const Item& item) { return item.line < items_.size(); };
    Items ruled(std::partition(region.begin(), region.end(), is_line), region.end());
    region.resize(region.size() - ruled.size());
    std::ranges::sort(ruled, {}, &Item::top);

    std::vector<Row> rows;
    auto next = ruled.begin();
    const auto add_tables_above = [&](float level) {
      for (; next != ruled.end() && next->top < level; ++next) {
        add_rows(std::exchange(rows, {}), column);
        add_ruled_table(tables_[next->line - items_.size()]);
      }
    };
    for (const Items& row : group_rows(std::move(region))) {
      add_tables_above(row[0].middle());
      std::vector<PlacedWord> words;
      for (const Item& item : row) {
        order_.push_back(item.line);
        words.insert(words.end(), words_[item.line].begin(), words_[item.line].end());
      }
      rows.push_back(make_row(std::move(words)));
    }
    add_tables_above(INFINITY);
    add_rows(std::move(rows), column);
  }

  void add_rows(std::vector<Row> all, const Bounds& column) {
    join_justified(all);
    std::span<const Row> rows = all;
    for (std::size_t index = 0; index < rows.size() && !page_.vertical;) {
      const auto found = open_table_at(rows.subspan(index), rules_);
      if (!found) {
        ++index;
        continue;
      }
      paragraphs_.add(rows.first(index), column, drafts_);
      add_table(found->first);
      rows = rows.subspan(std::exchange(index, 0) + found->second);
    }
    paragraphs_.add(rows, column, drafts_);
  }

  void add_ruled_table(const Table& table) {
    add_table(table);
    std::vector<int> lines = drafts_.back().block.lines;
    std::ranges::sort(lines);
    lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
    Items items;
    for (const int line : lines) items.push_back(items_[line]);
    for (const Items& row : group_rows(std::move(items))) {
      for (const Item& item : row) order_.push_back(item.line);
    }
  }

  void add_table(const Table& table) {
    Block& block = drafts_.emplace_back(Draft{table, {BlockType::table}}).block;
    int row = 0;
    int column = 0;
    for (const Table::Cell& cell : table.cells) {
      Bounds bounds;
      std::u32string text;
      for (const Phrase& phrase : cell.phrases) {
        bounds.add(phrase);
        paragraphs_.joiner().join(text, phrase.text());
        for (const PlacedWord& word : phrase.words)
          block.lines.push_back(static_cast<int>(word.line));
      }
      block.cells.push_back({cell.row, cell.column, cell.row_span, cell.column_span,
                             encode_utf8(text), box_around(bounds)});
      for (; row < cell.row; ++row, column = 0) block.text += '\n';
      for (; column < cell.column; ++column) block.text += '\t';
      block.text += block.cells.back().text;
    }
  }

  Page& page_;
  ReadingFrame frame_;
  Paragraphs paragraphs_;
  Items items_;
  /// For each line. Empty for one in a ruled table.
  std::vector<std::vector<PlacedWord>> words_;
  Rules rules_;
  std::vector<Table> tables_;
  std::vector<std::size_t> order_;
  std::vector<Draft> drafts_;
};

}  // namespace

void arrange(Page& page, ImageView image, bool columns) {
  const int quarters = (page.angle / 90 + (page.vertical ? 1 : 0)) % 4;
  page.blocks.clear();
  if (std::ranges::any_of(page.lines, [](const Line& line) { return line.words.empty(); })) {
    sort_for_reading(page.lines, quarters, columns);
  } else {
    if (columns) part_at_gutters(page.lines, ReadingFrame(page.lines, quarters));
    Arranger(page, image, quarters).run(columns);
  }
  clip(page.lines, page.width, page.height);
}

std::string_view to_string(BlockType type) noexcept {
  constexpr std::string_view names[] = {"paragraph", "heading", "list_item", "table"};
  return names[static_cast<int>(type)];
}

std::string_view to_string(Origin origin) noexcept {
  constexpr std::string_view names[] = {"ocr", "pdf", "mixed"};
  return names[static_cast<int>(origin)];
}

}  // namespace mortar::ocr
