#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ocr/phrases.hpp"

namespace mortar::ocr {

struct Table : Bounds {
  struct Cell {
    int row = 0;
    int column = 0;
    int row_span = 1;
    int column_span = 1;
    /// One for each of its lines.
    std::vector<Phrase> phrases{};
  };
  /// Those that have text, row by row.
  std::vector<Cell> cells;

  /// Puts the cells in order, joins those of one place, and drops rows and columns without any.
  void tidy();
};

/// The tables whose columns are parted by rules. It takes the lines within them out of `lines`.
std::vector<Table> take_ruled_tables(const Rules& rules,
                                     std::vector<std::vector<PlacedWord>>& lines);

/// A table that starts with the first row and whose columns are parted by blank space alone, and
/// the number of rows that it takes.
std::optional<std::pair<Table, std::size_t>> open_table_at(std::span<const Row> rows,
                                                           const Rules& rules);

/// What one row of text has in each column.
using Record = std::vector<Phrase>;

/// For each row of text, whether it starts a row of the table, rather than go on with the cells
/// above it.
std::vector<bool> find_row_starts(std::span<const Record> records);

}  // namespace mortar::ocr
