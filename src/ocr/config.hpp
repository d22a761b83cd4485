#pragma once

#include <optional>
#include <string>
#include <vector>

#include "image/warp.hpp"

namespace mortar::ocr {

/// What Mortar uses of PaddlePaddle's `inference.yml`.
struct Config {
  std::optional<detail::Normalisation> normalisation;
  std::optional<float> pixel_threshold;
  std::optional<float> box_threshold;
  std::optional<float> unclip_ratio;
  /// A classifier's input, or 0.
  int width = 0;
  int height = 0;
  std::vector<std::string> characters;
};

/// `name` says in an error whose config it is.
Config parse_config(const std::string& yaml, const std::string& name);

}  // namespace mortar::ocr
