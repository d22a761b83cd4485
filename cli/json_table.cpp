// Records as a model's inputs. python/mortar/_tables.py has the same rules for data frames.

#include <algorithm>
#include <cctype>
#include <set>

#include "json_input.hpp"
#include "support/names.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"
#include "value_json.hpp"

namespace mortar::cli {
namespace {

using namespace detail;
using Node = nlohmann::json;
using Names = std::vector<std::string>;

/// skl2onnx calls the input for "size (cm)" size__cm_, and the one for "2nd" _2nd.
bool is_exported_as(std::string_view column, std::string_view input) {
  const bool starts_with_digit = !column.empty() && column[0] >= '0' && column[0] <= '9';
  const auto fits = [](char32_t given, char32_t exported) {
    const bool is_kept = given < 128 && std::isalnum(static_cast<int>(given)) != 0;
    return given == exported || (exported == '_' && !is_kept);
  };
  return std::ranges::equal(decode_utf8(concat(starts_with_digit ? "_" : "", column)),
                            decode_utf8(input), fits);
}

bool is_same_integer(const Node& integer, double kept) {
  if (!integer.is_number_unsigned()) return static_cast<std::int64_t>(kept) == integer;
  return kept < 0x1p64 && static_cast<std::uint64_t>(kept) == integer.get<std::uint64_t>();
}

/// Such as "5.1" or "5,1". A whole number in quotes may well be a code.
bool is_quoted_fraction(const Node& cell) {
  if (!cell.is_string()) return false;
  std::string_view text = cell.get_ref<const std::string&>();
  if (text.starts_with('-')) text.remove_prefix(1);
  constexpr std::string_view digits = "0123456789";
  const std::size_t mark = text.find_first_not_of(digits);
  return mark != std::string_view::npos && mark == text.find_last_not_of(digits) && mark > 0 &&
         mark + 1 < text.size() && (text[mark] == '.' || text[mark] == ',');
}

/// Puts NaN in the place of null, and lists the elements in order.
void prepare(Node& cell, ElementType type, std::size_t record, std::vector<const Node*>& leaves) {
  if (cell.is_array()) {
    for (Node& item : cell) prepare(item, type, record, leaves);
    return;
  }
  if (cell.is_null()) {
    if (is_integer(type) || type == ElementType::string) {
      fail(ErrorCode::invalid_data, "record ", record, " has no value, and ", type,
           " has no NaN to stand for one");
    }
    cell = "NaN";
  }
  leaves.push_back(&cell);
}

class JsonTable {
 public:
  explicit JsonTable(const JsonDocument& document)
      : records_(document.root.get_ref<const Node::array_t&>()),
        names_(document.first_keys),
        first_count_(names_.size()) {
    std::set<std::string_view> seen(document.first_keys.begin(), document.first_keys.end());
    for (std::size_t number = 1; const Node& record : records_) {
      if (!record.is_object()) {
        fail(ErrorCode::invalid_data, "record ", number, " is not an object of columns");
      }
      for (const auto& [name, cell] : record.get_ref<const Node::object_t&>()) {
        if (seen.insert(name).second) names_.push_back(name);
      }
      ++number;
    }
  }

  AnyTensor read(const ValueInfo& input, bool is_alone) const {
    const auto& shape = input.type.shape;
    const bool is_matrix = is_alone && (!shape || shape->size() == 2);
    const std::int64_t width = is_matrix && shape ? shape->back().size : -1;
    const std::string* column = find_column(input.name);
    // A model's X of four columns is not the table's own column X, unless that holds lists.
    if (column != nullptr && (width <= 1 || has_any(*column, &Node::is_array))) {
      Node cells = cells_of(*column);
      const AnyTensor tensor = convert(cells, *column, input);
      std::vector<std::int64_t> sizes(tensor.shape().begin(), tensor.shape().end());
      if (shape && shape->size() > sizes.size()) sizes.resize(shape->size(), 1);
      return tensor.reshaped(sizes);
    }
    if (is_matrix) return read_matrix(input, width);
    fail(ErrorCode::invalid_data, "there is no column \"", input.name, "\"; ",
         suggest(input.name, names_, "the columns"));
  }

 private:
  const std::string* find_column(const std::string& input) const {
    if (const auto exact = std::ranges::find(names_, input); exact != names_.end()) return &*exact;
    const std::string* found = nullptr;
    for (const std::string& name : names_) {
      if (!is_exported_as(name, input)) continue;
      if (found != nullptr) {
        fail(ErrorCode::invalid_data, "the columns \"", *found, "\" and \"", name,
             "\" could both be input \"", input, '"');
      }
      found = &name;
    }
    return found;
  }

  bool has_any(const std::string& column, bool (Node::*is_kind)() const) const {
    return std::ranges::any_of(records_, [&](const Node& record) {
      const auto cell = record.find(column);
      return cell != record.end() && ((*cell).*is_kind)();
    });
  }

  /// A record that leaves the column out has a null in it.
  Node cells_of(const std::string& column) const {
    Node cells = Node::array();
    for (const Node& record : records_) {
      const auto cell = record.find(column);
      cells.push_back(cell != record.end() ? *cell : Node());
    }
    return cells;
  }

  static AnyTensor convert(Node& cells, const std::string& column, const ValueInfo& input) try {
    const ElementType type = input.type.element;
    std::vector<const Node*> leaves;
    for (std::size_t number = 1; Node& cell : cells) prepare(cell, type, number++, leaves);
    AnyTensor tensor = read_tensor(cells, input.type);
    for (std::size_t at = 0; at < leaves.size() && !is_integer(type); ++at) {
      if (leaves[at]->is_number_integer() && !is_same_integer(*leaves[at], tensor.number_at(at))) {
        fail(ErrorCode::invalid_data, type, " cannot hold the integer ", leaves[at]->dump(),
             " exactly; write it with \".0\" if it may be rounded");
      }
    }
    return tensor;
  } catch (const Error& error) {
    fail(error.code(), "column \"", column, "\" does not fit input \"", input.name, "\", ",
         input.type, ": ", error.what());
  }

  /// A column with one number in it is numeric, so that a stray "n/a" is reported.
  bool suits(const std::string& column, ElementType type) const {
    const bool has_text = has_any(column, &Node::is_string);
    if (type == ElementType::string) return has_text;
    return has_any(column, &Node::is_number) || has_any(column, &Node::is_boolean) ||
           !(has_text || has_any(column, &Node::is_structured));
  }

  /// Passing over such a column would move the later ones into its place.
  void refuse_numbers_as_text(const std::string& column) const {
    const Node cells = cells_of(column);
    const auto quoted = std::find_if(cells.begin(), cells.end(), is_quoted_fraction);
    if (quoted == cells.end()) return;
    fail(ErrorCode::invalid_data, "column \"", column, "\" has numbers as text, such as ",
         quoted->dump(), "; write them as JSON numbers, or leave the column out");
  }

  AnyTensor read_matrix(const ValueInfo& input, std::int64_t width) const {
    Names chosen;
    for (std::size_t at = 0; at < names_.size(); ++at) {
      if (!suits(names_[at], input.type.element)) {
        refuse_numbers_as_text(names_[at]);
        continue;
      }
      if (at >= first_count_) {
        fail(ErrorCode::invalid_data,
             "the first record gives the order of the columns, and lacks \"", names_[at],
             "\"; write null for a missing value");
      }
      chosen.push_back(names_[at]);
    }
    if (chosen.empty() || (width >= 0 && width != std::ssize(chosen))) {
      fail(ErrorCode::invalid_data, "input \"", input.name, "\", ", input.type, ", takes the ",
           input.type.element == ElementType::string ? "text" : "numeric",
           " columns in order, and there are ", chosen.size(), chosen.empty() ? "" : ": ",
           join(chosen, ", "));
    }
    Node rows(records_.size(), Node::array());
    for (const std::string& column : chosen) {
      Node cells = cells_of(column);
      convert(cells, column, input);  // here a mistake can be traced to its column
      for (std::size_t row = 0; Node& cell : cells) rows[row++].push_back(std::move(cell));
    }
    return read_tensor(rows, input.type);
  }

  const Node::array_t& records_;
  /// Those of the first record in its order, and then any others.
  Names names_;
  std::size_t first_count_;
};

}  // namespace

NamedValues read_table(const JsonDocument& table, std::span<const ValueInfo> inputs) {
  const JsonTable columns(table);
  NamedValues values;
  for (const ValueInfo& input : inputs) {
    if (input.type.kind != ValueKind::tensor) {
      fail(ErrorCode::invalid_data, "no column can be input \"", input.name, "\", ", input.type);
    }
    values.set(input.name, columns.read(input, inputs.size() == 1));
  }
  return values;
}

}  // namespace mortar::cli
