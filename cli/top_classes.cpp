#include "top_classes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "lines.hpp"
#include "progress.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"
#include "terminal.hpp"
#include "value_json.hpp"

namespace mortar::cli {
namespace {

using namespace detail;

constexpr std::size_t max_label_bytes = std::size_t{16} << 20;

/// A blank line is a class without a name, except at the end.
std::vector<std::string> lines_of(std::string_view text, const std::string& name) {
  refuse_utf16(text, name);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::string> lines;
  for (text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1); !text.empty();) {
    const std::string_view line = take_line(text);
    lines.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
  }
  return lines;
}

/// The scores of one row: `count` elements of a tensor, with the keys of a map or with none.
struct Row {
  const AnyTensor* scores;
  std::size_t first;
  std::size_t count;
  const AnyTensor* keys = nullptr;
};

/// Scores are floats of the shape [classes] or [rows, classes], to which a convolution adds axes of
/// one. scikit-learn's are a sequence of maps.
std::vector<Row> rows_of(const Value& value) {
  std::vector<Row> rows;
  if (value.kind() == ValueKind::sequence) {
    for (const Value& item : value.items()) {
      if (item.kind() != ValueKind::map || item.values().is<std::string>()) return {};
      rows.push_back({&item.values(), 0, item.values().size(), &item.keys()});
    }
  } else if (value.kind() == ValueKind::tensor) {
    const AnyTensor& tensor = value.tensor();
    const Shape& shape = tensor.shape();
    const bool is_float = to_string(tensor.type()).find("float") != std::string_view::npos;
    if (!is_float || shape.rank() == 0) return {};
    const auto count = static_cast<std::size_t>(shape[shape.rank() == 1 ? 0 : 1]);
    if (count < 2 || (shape.rank() > 1 && tensor.size() != shape[0] * count)) return {};
    for (std::size_t first = 0; first < tensor.size(); first += count) {
      rows.push_back({&tensor, first, count});
    }
  }
  return rows;
}

std::vector<TopFlags::Class> best_of(const Row& row, std::size_t wanted,
                                     const std::vector<std::string>& labels) {
  const auto score = [&](std::size_t at) { return row.scores->number_at(row.first + at); };
  // NaN comes last, and equal scores keep their order.
  const auto place = [&](std::size_t at) {
    return std::pair(std::isnan(score(at)) ? INFINITY : -score(at), at);
  };
  std::vector<std::size_t> order(row.count);
  std::iota(order.begin(), order.end(), 0);
  const std::span best = std::span(order).first(std::min(wanted, row.count));
  std::ranges::partial_sort(order, order.begin() + std::ssize(best), {}, place);

  std::vector<TopFlags::Class> classes;
  for (const std::size_t at : best) {
    TopFlags::Class& next = classes.emplace_back(TopFlags::Class{.score = score(at)});
    if (row.keys != nullptr && row.keys->is<std::string>()) {
      next.label = row.keys->as<std::string>().data()[at];
      continue;
    }
    const std::int64_t index = row.keys != nullptr ? row.keys->as<std::int64_t>().data()[at]
                                                   : static_cast<std::int64_t>(at);
    next.index = index;
    if (labels.empty()) continue;
    if (index < 0 || index >= std::ssize(labels)) {
      fail(ErrorCode::invalid_data, "the labels count from 0, so class ", index, " has none");
    }
    next.label = labels[index];
  }
  return classes;
}

}  // namespace

void TopFlags::declare(Flags flags) {
  flags.option("--top", "N", count_, 1, std::numeric_limits<int>::max(),
               "List the N best classes of each output that holds scores");
  flags.option("--labels", "FILE", source_,
               "Class names for --top: one a line, or JSON such as a config.json");
}

void TopFlags::load_labels() {
  if (source_.empty()) return;
  if (count_ == 0) throw Misuse("--labels names the classes that --top lists; add --top 5");
  const std::filesystem::path path = hub::fetch(source_, download_options());
  const std::string text = read_file(path, "label file", max_label_bytes);
  const bool is_json = lower_case(to_utf8(path.extension())) == ".json";
  labels_ = is_json ? parse_labels(text, source_) : lines_of(text, source_);
  if (labels_.empty()) fail(ErrorCode::invalid_data, source_, " holds no labels");
}

std::vector<TopFlags::Rankings> TopFlags::rank(const NamedValues& outputs) const {
  std::vector<Rankings> all(outputs.size());
  if (count_ == 0) return all;
  std::vector<std::string> passed_over;
  for (std::size_t position = 0; const auto& [name, value] : outputs) {
    Rankings& rankings = all[position++];
    const std::vector<Row> rows = rows_of(value);
    if (rows.empty() || (!labels_.empty() && rows.front().count != labels_.size())) {
      passed_over.push_back(concat(name, ' ', describe(value)));
      continue;
    }
    for (const Row& row : rows) rankings.push_back(best_of(row, count_, labels_));
  }
  if (passed_over.size() < outputs.size()) return all;
  const std::string classes =
      labels_.empty() ? "classes" : concat("the ", labels_.size(), " classes in ", source_);
  fail(ErrorCode::invalid_argument, "--top needs an output with a row of scores for ", classes,
       "; the model gives ", join(passed_over, ", "));
}

std::string rankings_text(const TopFlags::Rankings& rankings) {
  std::string text;
  for (std::size_t row = 0; row < rankings.size(); ++row) {
    if (rankings.size() > 1) text += concat("  row ", row, '\n');
    for (const auto& [index, label, score] : rankings[row]) {
      std::string name = printable(label);
      if (index) name = label.empty() ? concat("class ", *index) : concat(name, " (", *index, ')');
      text += fmt::format("  {:>10.6g}  {}\n", score, name);
    }
  }
  return text;
}

Json rankings_json(const TopFlags::Rankings& rankings) {
  Json rows = Json::array();
  for (const auto& ranking : rankings) {
    Json classes = Json::array();
    for (const auto& [index, label, score] : ranking) {
      classes.add(Json::object({{"index", index ? Json(*index) : Json()},
                                {"label", text_or_null(label)},
                                {"score", score}}));
    }
    rows.add(classes);
  }
  return rows;
}

}  // namespace mortar::cli
