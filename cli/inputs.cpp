#include "inputs.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <limits>
#include <map>

#include "input_file.hpp"
#include "support/named_axes.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;
using namespace detail;

/// One "[NAME=]TEXT" argument. `input` is null without a name.
struct Assignment {
  const ValueInfo* input;
  std::string text;
};

/// Names and paths may both hold "=", so the model's own names decide where to split.
Assignment split(const std::string& argument, const std::vector<ValueInfo>& inputs,
                 std::string_view flag) {
  const ValueInfo* longest = nullptr;
  for (const ValueInfo& input : inputs) {
    const bool longer = longest == nullptr || input.name.size() > longest->name.size();
    if (longer && argument.starts_with(input.name + '=')) longest = &input;
  }
  if (longest != nullptr) return {longest, argument.substr(longest->name.size() + 1)};
  const std::size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || fs::exists(from_utf8(argument), ignored)) {
    return {nullptr, argument};
  }
  return {&find_input(inputs, argument.substr(0, equals), flag), argument.substr(equals + 1)};
}

Shape parse_shape(const std::string& text) {
  std::vector<std::int64_t> sizes;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    if (!sizes.empty() && (*next == 'x' || *next == ',')) ++next;
    const auto parsed = std::from_chars(next, end, sizes.emplace_back());
    if (parsed.ec == std::errc::result_out_of_range) {
      fail(ErrorCode::limit_exceeded, "the shape ", text, " is too large: its size overflows");
    }
    if (parsed.ec != std::errc() || sizes.back() < 0) {
      throw Misuse(concat("--shape: expected sizes such as 1x3x48x320, got \"", text, '"'));
    }
    next = parsed.ptr;
  }
  return sizes;
}

/// Whether it starts with an object, alone or as a table's first row, and so names its own inputs.
bool is_json_object(const std::string& file) {
  if (!lower_case(file).ends_with(".json")) return false;
  std::ifstream text(from_utf8(file));
  const std::string_view marks = "{\",]";
  const std::istreambuf_iterator<char> end;
  const auto first = std::find_first_of({text}, end, marks.begin(), marks.end());
  return first != end && *first == '{';
}

/// The inputs still to make, with each named axis as large as it is in the shapes already known.
std::vector<ValueInfo> remaining_inputs(const Session& session, const NamedValues& given,
                                        std::map<std::string, Shape> known) {
  for (const auto& [name, value] : given) {
    if (value.kind() == ValueKind::tensor) known[name] = value.tensor().shape();
  }
  const auto axes = sizes_of_named_axes(session.inputs(), known);
  std::vector<ValueInfo> remaining;
  for (ValueInfo input : session.inputs()) {
    if (given.find(input.name) != nullptr) continue;
    if (input.type.shape && !known.contains(input.name)) {
      for (Dimension& axis : *input.type.shape) {
        if (axes.contains(axis.symbol)) axis = axes.at(axis.symbol);
      }
    }
    remaining.push_back(std::move(input));
  }
  return remaining;
}

}  // namespace

void InputFlags::declare(Flags flags) {
  flags = flags.group("Inputs");
  flags.option("-i,--input", "[NAME=]FILE", files_,
               "A .npy, .pb, JSON or image file, or - for standard input.\n"
               "Without a name, it is the model's next input");
  flags.option("--preprocess", "NAME|FILE", preprocess_,
               "How to prepare an image: imagenet, unit or a preprocessor_config.json");
  flags.suggest("--preprocess", {"imagenet", "unit"});
  flags.flag("--random", random_, "Make up the inputs that have no file; only run has to be asked");
  flags.option("--shape", "[NAME=]1x3x48x320", shapes_, "The shape of a made-up input");
  flags.option("--seed", "N", seed_, 0, std::numeric_limits<int>::max(),
               "The seed of made-up inputs");
}

NamedValues InputFlags::load(const Session& session) const {
  std::vector<ValueInfo> all = session.inputs();
  const std::vector<ValueInfo>& defaults = session.overridable_initializers();
  all.insert(all.end(), defaults.begin(), defaults.end());

  std::vector<Assignment> assignments;
  assignments.reserve(files_.size());
  for (const std::string& argument : files_) assignments.push_back(split(argument, all, "--input"));

  InputReader reader(preprocess_);
  NamedValues values;
  for (auto [input, file] : assignments) {
    std::vector<ValueInfo> open;
    if (input != nullptr) {
      open = {*input};
    } else {
      const auto next = std::ranges::find_if(session.inputs(), [&](const ValueInfo& info) {
        return values.find(info.name) == nullptr;
      });
      if (next == session.inputs().end()) throw Misuse("no input is left for " + file);
      input = &*next;
      // `all` starts with the session's inputs.
      for (const ValueInfo& other : std::span(all).first(session.inputs().size())) {
        const bool has_file = values.find(other.name) != nullptr ||
                              std::ranges::count(assignments, &other, &Assignment::input) > 0;
        if (!has_file && !other.type.optional) open.push_back(other);
      }
    }
    for (const auto& [name, value] : reader.read(file, {*input, open, all})) {
      if (values.find(name) != nullptr) throw Misuse(concat("input \"", name, "\" is given twice"));
      values.set(name, value);
    }
  }
  if (!preprocess_.empty() && !reader.has_read_image()) {
    throw Misuse("--preprocess is for images, and no input is one; give -i photo.jpg");
  }
  return values;
}

std::vector<NamedValues> InputFlags::load_samples(const Session& session) const {
  std::vector<ValueInfo> all = session.inputs();
  std::ranges::copy(session.overridable_initializers(), std::back_inserter(all));
  std::map<std::string, std::vector<std::string>> by_name;
  for (const std::string& argument : files_) {
    const ValueInfo* input = split(argument, all, "--input").input;
    by_name[input != nullptr ? input->name : ""].push_back(argument);
  }
  std::vector<std::string> unnamed = std::move(by_name[""]);
  by_name.erase("");

  // Files without a name go round the inputs that are left, unless each holds a whole sample.
  auto places = static_cast<std::size_t>(std::ranges::count_if(
      session.inputs(), [&](const ValueInfo& input) { return !by_name.contains(input.name); }));
  if (places == 0 || (!unnamed.empty() && is_json_object(unnamed.front()))) places = 1;
  if (unnamed.size() > places && unnamed.size() % places != 0) {
    throw Misuse(concat(unnamed.size(), " files without a name do not make whole samples of ",
                        places, " inputs"));
  }
  std::vector<std::vector<std::string>> columns(std::min(places, unnamed.size()));
  for (std::size_t i = 0; i < unnamed.size(); ++i) columns[i % places].push_back(unnamed[i]);
  // The named come first, so that the others take the inputs that are left.
  for (const auto& [name, arguments] : by_name) columns.insert(columns.begin(), arguments);

  std::size_t count = 1;
  for (const auto& column : columns) count = std::max(count, column.size());
  std::vector<NamedValues> samples;
  for (InputFlags one = *this; samples.size() < count; samples.push_back(one.load(session))) {
    one.files_.clear();
    for (const auto& column : columns) {
      if (column.size() != 1 && column.size() != count) {
        throw Misuse(concat("the input of ", column.front(), " is given ", column.size(),
                            " times; expected once, or once for each of the ", count, " samples"));
      }
      one.files_.push_back(column[std::min(samples.size(), column.size() - 1)]);
    }
  }
  return samples;
}

std::vector<NamedValues> InputFlags::complete(const Session& session, const NamedValues& given,
                                              RandomInputOptions sizes) const {
  std::map<std::string, std::vector<Shape>> shapes;
  std::size_t set_count = 1;
  for (const std::string& argument : shapes_) {
    const auto [input, text] = split(argument, session.inputs(), "--shape");
    if (session.inputs().empty()) throw Misuse("--shape: the model has no inputs");
    const std::string& name = (input != nullptr ? *input : session.inputs().front()).name;
    if (given.find(name) != nullptr) {
      throw Misuse(concat("input \"", name, "\" has both a file and a --shape"));
    }
    shapes[name].push_back(parse_shape(text));
    set_count = std::max(set_count, shapes[name].size());
  }

  sizes.seed = seed_;
  std::vector<NamedValues> sets(set_count);
  for (std::size_t index = 0; index < set_count; ++index) {
    for (const auto& [name, list] : shapes) {
      sizes.shapes[name] = list[std::min(index, list.size() - 1)];
    }
    sets[index] = given;
    for (const auto& [name, value] :
         random_inputs(remaining_inputs(session, given, sizes.shapes), sizes)) {
      sets[index].set(name, value);
    }
  }
  return sets;
}

NamedValues InputFlags::complete_once(const Session& session, const NamedValues& given) const {
  std::vector<NamedValues> sets = complete(session, given);
  if (sets.size() > 1) throw Misuse("--shape names one input twice");
  return std::move(sets.front());
}

const ValueInfo& find_input(const std::vector<ValueInfo>& inputs, std::string_view name,
                            std::string_view source) {
  std::vector<std::string> names;
  for (const ValueInfo& input : inputs) {
    if (input.name == name) return input;
    names.push_back(input.name);
  }
  fail(ErrorCode::invalid_argument, source, ": the model has no input \"", name, "\"; ",
       suggest(name, names, "the inputs"));
}

std::string describe_inputs(const NamedValues& inputs) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : inputs) parts.push_back(concat(name, ' ', describe(value)));
  return parts.empty() ? "none" : join(parts, ", ");
}

}  // namespace mortar::cli
