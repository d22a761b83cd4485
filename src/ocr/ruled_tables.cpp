#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "ocr/tables.hpp"

namespace mortar::ocr {
namespace {

using Lines = std::vector<std::vector<PlacedWord>>;

class Groups {
 public:
  explicit Groups(std::size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }
  /// The first member of the group.
  std::size_t find(std::size_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }
  void join(std::size_t a, std::size_t b) {
    const auto [first, second] = std::minmax({find(a), find(b)});
    parents_[second] = first;
  }

 private:
  std::vector<std::size_t> parents_;
};

/// Sets of rules that touch, the smallest first.
std::vector<std::pair<Bounds, Rules>> find_meshes(const Rules& rules, float reach) {
  const std::size_t count = rules.across.size();
  Groups groups(count + rules.down.size());
  for (std::size_t across = 0; across < count; ++across) {
    const Bounds near = rules.across[across].grown(reach);
    for (std::size_t down = 0; down < rules.down.size(); ++down) {
      const Bounds& other = rules.down[down];
      if (horizontal_gap(near, other) < 0 && other.top < near.bottom && other.bottom > near.top) {
        groups.join(across, count + down);
      }
    }
  }
  std::vector<std::pair<Bounds, Rules>> meshes(count + rules.down.size());
  for (std::size_t index = 0; index < meshes.size(); ++index) {
    auto& [bounds, mesh] = meshes[groups.find(index)];
    const Bounds& rule = index < count ? rules.across[index] : rules.down[index - count];
    (index < count ? mesh.across : mesh.down).push_back(rule);
    bounds.add(rule);
  }
  std::erase_if(meshes, [](const auto& mesh) {
    return mesh.second.across.empty() || mesh.second.down.empty();
  });
  std::ranges::sort(meshes, {},
                    [](const auto& mesh) { return mesh.first.width() * mesh.first.height(); });
  return meshes;
}

std::vector<float> distinct(std::vector<float> places, float near) {
  std::ranges::sort(places);
  const auto same = std::ranges::unique(places, [&](float a, float b) { return b - a < near; });
  places.erase(same.begin(), same.end());
  return places;
}

/// The fields between a mesh's rules. Those with no rule between them are one cell.
class Grid {
 public:
  Grid(const Bounds& bounds, const Rules& mesh, float line_height)
      : mesh_(mesh),
        near_(0.7F * line_height),
        xs_{bounds.left, bounds.right},
        ys_{bounds.top, bounds.bottom} {
    for (const Bounds& rule : mesh.down) xs_.push_back(rule.centre());
    for (const Bounds& rule : mesh.across) ys_.push_back(rule.middle());
    xs_ = distinct(xs_, near_);
    ys_ = distinct(ys_, near_);
  }

  int columns() const { return static_cast<int>(xs_.size()) - 1; }
  int rows() const { return static_cast<int>(ys_.size()) - 1; }
  int column_of(const Bounds& word) const { return index_in(xs_, word.centre()); }
  int row_of(const Bounds& word) const { return index_in(ys_, word.middle()); }

  /// Whether a rule closes the field on the left, or above.
  bool is_closed_before(int row, int column) const {
    const float y = (ys_[row] + ys_[row + 1]) / 2;
    return std::ranges::any_of(mesh_.down, [&](const Bounds& rule) {
      return std::abs(rule.centre() - xs_[column]) < near_ && rule.top < y && rule.bottom > y;
    });
  }
  bool is_closed_above(int row, int column) const {
    const float x = (xs_[column] + xs_[column + 1]) / 2;
    return std::ranges::any_of(mesh_.across, [&](const Bounds& rule) {
      return std::abs(rule.middle() - ys_[row]) < near_ && rule.left < x && rule.right > x;
    });
  }

 private:
  static int index_in(const std::vector<float>& edges, float place) {
    return static_cast<int>(std::upper_bound(edges.begin() + 1, edges.end() - 1, place) -
                            edges.begin()) -
           1;
  }

  const Rules& mesh_;
  float near_;
  std::vector<float> xs_;
  std::vector<float> ys_;
};

std::vector<Row> rows_of(const Lines& lines, const std::vector<std::size_t>& chosen) {
  Items items;
  for (const std::size_t line : chosen) {
    Item& item = items.emplace_back(Item{.line = line});
    for (const PlacedWord& word : lines[line]) item.add(word);
  }
  std::vector<Row> rows;
  for (const Items& row : group_rows(std::move(items))) {
    std::vector<PlacedWord> words;
    for (const Item& item : row)
      words.insert(words.end(), lines[item.line].begin(), lines[item.line].end());
    rows.push_back(make_row(std::move(words)));
  }
  return rows;
}

/// A word goes to the first of the fields that no rule parts from its own, if its phrase does.
Record record_of(const Row& row, const Grid& grid, int band) {
  Record record(grid.columns());
  for (const Phrase& phrase : row.phrases) {
    int column = grid.column_of(phrase.words[0]);
    for (const PlacedWord& word : phrase.words) {
      for (int next = column + 1; next <= grid.column_of(word); ++next) {
        if (grid.is_closed_before(band, next)) column = next;
      }
      record[column].add(word);
    }
  }
  return record;
}

bool is_empty(const Phrase& phrase) { return phrase.words.empty(); }

/// A frame around columns of prose, as on a newspaper's page.
bool holds_prose(const std::vector<Record>& band) {
  const auto is_wordy = [](const Phrase& phrase) { return phrase.words.size() >= 5; };
  const auto is_prose = [&](const Record& record) {
    return std::ranges::all_of(
        record, [&](const Phrase& each) { return is_empty(each) || is_wordy(each); });
  };
  return band.size() >= 12 && std::ranges::count_if(band, is_prose) > 0.7F * band.size();
}

/// Stretches each cell over the fields beside it that have no text and no rule between.
void find_spans(Table& table, const Grid& grid, const std::vector<int>& bands) {
  std::set<std::pair<int, int>> taken;
  for (const Table::Cell& cell : table.cells) taken.emplace(cell.row, cell.column);
  const auto can_take = [&](int row, int column) { return taken.emplace(row, column).second; };
  const int rows = static_cast<int>(bands.size());
  const auto is_open_above = [&](int row, int column) {
    return row > 0 && row < rows && bands[row] != bands[row - 1] &&
           !grid.is_closed_above(bands[row], column);
  };
  for (Table::Cell& cell : table.cells) {
    const int band = bands[cell.row];
    while (cell.column > 0 && !grid.is_closed_before(band, cell.column) &&
           can_take(cell.row, cell.column - 1)) {
      --cell.column;
      ++cell.column_span;
    }
    for (int next = cell.column + cell.column_span;
         next < grid.columns() && !grid.is_closed_before(band, next) && can_take(cell.row, next);
         ++next) {
      ++cell.column_span;
    }
    while (is_open_above(cell.row, cell.column) && can_take(cell.row - 1, cell.column)) {
      --cell.row;
      ++cell.row_span;
    }
    for (int next = cell.row + cell.row_span;
         is_open_above(next, cell.column) && can_take(next, cell.column); ++next) {
      ++cell.row_span;
    }
  }
}

std::optional<Table> fill_grid(const Grid& grid, const Lines& lines,
                               const std::vector<std::size_t>& inside) {
  std::vector<std::vector<std::size_t>> lines_of_band(grid.rows());
  for (const std::size_t line : inside) lines_of_band[grid.row_of(lines[line][0])].push_back(line);
  const auto filled_bands =
      std::ranges::count_if(lines_of_band, [](const auto& band) { return !band.empty(); });

  Table table;
  /// For each row of the table, the band between rules that it lies in.
  std::vector<int> bands;
  std::map<std::pair<int, int>, Table::Cell> cells;
  for (int band = 0; band < grid.rows(); ++band) {
    std::vector<Record> records;
    for (const Row& row : rows_of(lines, lines_of_band[band]))
      records.push_back(record_of(row, grid, band));
    if (holds_prose(records)) return std::nullopt;
    // Where only a header and a total are ruled off, the text must tell the other rows apart.
    const bool is_divided = filled_bands <= 3 && records.size() >= 3;
    const std::vector<bool> starts =
        is_divided ? find_row_starts(records) : std::vector<bool>(records.size());
    bands.push_back(band);
    for (std::size_t index = 0; index < records.size(); ++index) {
      if (index > 0 && starts[index]) bands.push_back(band);
      for (int column = 0; column < grid.columns(); ++column) {
        if (is_empty(records[index][column])) continue;
        const int row = static_cast<int>(bands.size()) - 1;
        cells.try_emplace({row, column}, Table::Cell{row, column})
            .first->second.phrases.push_back(records[index][column]);
      }
    }
  }
  for (auto& [place, cell] : cells) table.cells.push_back(std::move(cell));
  find_spans(table, grid, bands);
  table.tidy();
  const auto has = [&](int Table::Cell::* index) {
    return std::ranges::any_of(table.cells,
                               [&](const Table::Cell& cell) { return cell.*index > 0; });
  };
  if (table.cells.size() < 3 || !has(&Table::Cell::row) || !has(&Table::Cell::column))
    return std::nullopt;
  return table;
}

}  // namespace

void Table::tidy() {
  std::ranges::sort(cells, {}, [](const Cell& cell) {
    return std::tuple(cell.row, cell.column, cell.phrases[0].top);
  });
  std::vector<Cell> joined;
  for (Cell& cell : cells) {
    for (const Phrase& phrase : cell.phrases) add(phrase);
    if (joined.empty() || joined.back().row != cell.row || joined.back().column != cell.column) {
      joined.push_back(std::move(cell));
    } else {
      joined.back().phrases.insert(joined.back().phrases.end(), cell.phrases.begin(),
                                   cell.phrases.end());
    }
  }
  cells = std::move(joined);
  const auto close_up = [&](int Cell::* start, int Cell::* span) {
    std::vector<float> used;
    used.reserve(cells.size());
    for (const Cell& cell : cells) used.push_back(static_cast<float>(cell.*start));
    used = distinct(used, 0.5F);
    const auto rank = [&](int index) {
      return static_cast<int>(std::ranges::lower_bound(used, index) - used.begin());
    };
    for (Cell& cell : cells) {
      cell.*span = rank(cell.*start + cell.*span) - rank(cell.*start);
      cell.*start = rank(cell.*start);
    }
  };
  close_up(&Cell::row, &Cell::row_span);
  close_up(&Cell::column, &Cell::column_span);
}

std::vector<Table> take_ruled_tables(const Rules& rules, Lines& lines) {
  std::vector<float> heights;
  for (const auto& words : lines) {
    if (!words.empty()) heights.push_back(words[0].height());
  }
  const float line_height = median(heights);
  std::vector<Table> tables;
  for (const auto& [bounds, mesh] : find_meshes(rules, 0.4F * line_height)) {
    const Grid grid(bounds, mesh, line_height);
    if (grid.columns() < 2 || grid.rows() < 1 || grid.columns() > 200) continue;
    std::vector<std::size_t> inside;
    for (std::size_t line = 0; line < lines.size(); ++line) {
      Bounds place;
      for (const PlacedWord& word : lines[line]) place.add(word);
      if (!lines[line].empty() && place.centre() > bounds.left && place.centre() < bounds.right &&
          place.middle() > bounds.top && place.middle() < bounds.bottom) {
        inside.push_back(line);
      }
    }
    std::optional<Table> table = fill_grid(grid, lines, inside);
    if (!table) continue;
    for (const std::size_t line : inside) lines[line].clear();
    tables.push_back(std::move(*table));
  }
  return tables;
}

}  // namespace mortar::ocr
