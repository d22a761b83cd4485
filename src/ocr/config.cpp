#include "ocr/config.hpp"

#include <yaml-cpp/yaml.h>

#include "support/text.hpp"

namespace mortar::ocr {
namespace {

/// A null node if there is no such key.
YAML::Node child(const YAML::Node& node, const char* key) {
  return node.IsMap() && node[key] ? node[key] : YAML::Node();
}

std::optional<float> number(const YAML::Node& node) {
  return node.IsNull() ? std::nullopt : std::optional(node.as<float>());
}

void read_transform(const YAML::Node& step, Config& config) {
  const YAML::Node normalise = child(step, "NormalizeImage");
  if (child(normalise, "mean").IsSequence()) {
    config.normalisation = {child(normalise, "mean").as<std::array<float, 3>>(),
                            child(normalise, "std").as<std::array<float, 3>>()};
  }
  const YAML::Node size = child(child(step, "ResizeImage"), "size");
  if (size.IsSequence()) {
    config.width = size[0].as<int>();
    config.height = size[1].as<int>();
  }
}

}  // namespace

Config parse_config(const std::string& yaml, const std::string& name) {
  Config config;
  try {
    const YAML::Node root = YAML::Load(yaml);
    for (const YAML::Node& step : child(child(root, "PreProcess"), "transform_ops")) {
      read_transform(step, config);
    }
    const YAML::Node after = child(root, "PostProcess");
    config.pixel_threshold = number(child(after, "thresh"));
    config.box_threshold = number(child(after, "box_thresh"));
    config.unclip_ratio = number(child(after, "unclip_ratio"));
    for (const YAML::Node& entry : child(after.IsNull() ? root : after, "character_dict")) {
      // YAML reads an unquoted tilde as null.
      config.characters.push_back(entry.IsNull() ? "~" : entry.as<std::string>());
    }
  } catch (const YAML::Exception& error) {
    detail::fail(ErrorCode::invalid_data, "cannot read ", name, ": ", error.what());
  }
  return config;
}

}  // namespace mortar::ocr
