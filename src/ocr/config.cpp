#include "ocr/config.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "support/text.hpp"

namespace mortar::ocr {
namespace {

using detail::fail;

/// yaml-cpp reads a whole bracketed list ahead, before it would notice its depth.
constexpr int max_brackets = 1000;
/// An alias repeats a text of any length for three bytes.
constexpr std::size_t max_entry_bytes = 256;

/// A null node if there is no such key.
YAML::Node child(const YAML::Node& node, const char* key) {
  return node.IsMap() && node[key] ? node[key] : YAML::Node();
}

template <class Number>
Number number(const YAML::Node& node, const char* name, int lowest, int highest) {
  const auto value = node.as<Number>();
  if (value >= lowest && value <= highest) return value;
  fail(ErrorCode::invalid_data, name, " must be ", lowest, " to ", highest, ", got ", value);
}

std::optional<float> setting(const YAML::Node& section, const char* key, int highest) {
  const YAML::Node node = child(section, key);
  return node.IsNull() ? std::nullopt : std::optional(number<float>(node, key, 0, highest));
}

void read_transform(const YAML::Node& step, Config& config) {
  const YAML::Node normalise = child(step, "NormalizeImage");
  if (child(normalise, "mean").IsSequence()) {
    config.normalisation = {child(normalise, "mean").as<std::array<float, 3>>(),
                            child(normalise, "std").as<std::array<float, 3>>()};
  }
  const YAML::Node size = child(child(step, "ResizeImage"), "size");
  if (size.IsSequence()) {
    config.width = number<int>(size[0], "the width", 1, 4096);
    config.height = number<int>(size[1], "the height", 1, 4096);
  }
}

Config read_config(std::string yaml) {
  if (std::ranges::count(yaml, '[') + std::ranges::count(yaml, '{') > max_brackets) {
    fail(ErrorCode::limit_exceeded, "it opens more brackets than the limit of ", max_brackets);
  }
  // YAML allows a lone CR to end a line, and yaml-cpp does not.
  if (yaml.find('\n') == std::string::npos) std::ranges::replace(yaml, '\r', '\n');
  Config config;
  const YAML::Node root = YAML::Load(yaml);
  for (const YAML::Node& step : child(child(root, "PreProcess"), "transform_ops")) {
    read_transform(step, config);
  }
  const YAML::Node after = child(root, "PostProcess");
  config.pixel_threshold = setting(after, "thresh", 1);
  config.box_threshold = setting(after, "box_thresh", 1);
  config.unclip_ratio = setting(after, "unclip_ratio", 10);
  for (const YAML::Node& entry : child(after.IsNull() ? root : after, "character_dict")) {
    // YAML reads an unquoted tilde as null.
    config.characters.push_back(entry.IsNull() ? "~" : entry.as<std::string>());
    if (config.characters.back().size() > max_entry_bytes) {
      fail(ErrorCode::limit_exceeded, "entry ", config.characters.size(),
           " is longer than the limit of ", max_entry_bytes, " bytes");
    }
  }
  return config;
}

}  // namespace

Config parse_config(const std::string& yaml, const std::string& name) {
  try {
    return read_config(yaml);
  } catch (const YAML::Exception& error) {
    fail(ErrorCode::invalid_data, "cannot read ", name, ": ", error.what());
  } catch (const Error& error) {
    fail(error.code(), "cannot read ", name, ": ", error.what());
  }
}

}  // namespace mortar::ocr
