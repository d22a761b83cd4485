#include "inputs.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <map>

#include <mortar/tensor_io.hpp>

#include "convert.hpp"
#include "support/files.hpp"
#include "support/named_axes.hpp"
#include "support/names.hpp"
#include "support/text.hpp"
#include "value_json.hpp"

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

ProtoMessage message_for(const ValueType& type) {
  if (type.optional) return ProtoMessage::optional;
  if (type.kind == ValueKind::sequence) return ProtoMessage::sequence;
  return type.kind == ValueKind::map ? ProtoMessage::map : ProtoMessage::tensor;
}

bool numpy_lacks(ElementType type) { return type >= ElementType::bfloat16; }

NamedValues load_file(const fs::path& path, const ValueInfo& input,
                      const std::vector<ValueInfo>& all) {
  const std::string extension = lower_case(to_utf8(path.extension()));
  if (extension == ".json") return load_json(path, input, all);
  if (extension == ".pb") return {{input.name, load_pb(path, message_for(input.type))}};
  if (extension != ".npy" && extension != ".npz") {
    require_file(path, "tensor file");
    fail(ErrorCode::unsupported, "cannot tell the format of ", path,
         "; an input is a .npy, .pb or .json file");
  }
  const AnyTensor tensor = load_npy(path);
  const ElementType wanted = input.type.element;
  return {{input.name, numpy_lacks(wanted) ? convert(tensor, wanted) : tensor}};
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
               "A .npy, .pb or .json file; without a name, the next input");
  flags.option("--shape", "[NAME=]1x3x48x320", shapes_, "The shape of a made-up input");
  flags.option("--seed", "N", seed_, 0, std::numeric_limits<int>::max(),
               "The seed of made-up inputs");
}

NamedValues InputFlags::load(const Session& session) const {
  std::vector<ValueInfo> all = session.inputs();
  const std::vector<ValueInfo>& defaults = session.overridable_initializers();
  all.insert(all.end(), defaults.begin(), defaults.end());

  NamedValues values;
  for (const std::string& argument : files_) {
    auto [input, file] = split(argument, all, "--input");
    if (input == nullptr) {
      const auto next = std::ranges::find_if(session.inputs(), [&](const ValueInfo& info) {
        return values.find(info.name) == nullptr;
      });
      if (next == session.inputs().end()) throw Misuse("no input is left for " + file);
      input = &*next;
    }
    for (const auto& [name, value] : load_file(from_utf8(file), *input, all)) {
      if (values.find(name) != nullptr) throw Misuse(concat("input \"", name, "\" is given twice"));
      values.set(name, value);
    }
  }
  return values;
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
