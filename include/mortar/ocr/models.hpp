#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <mortar/hub.hpp>

namespace mortar::ocr {

/// The stages to use. The model of one that is off is neither downloaded nor loaded.
struct Stages {
  /// Off: the whole image is one line.
  bool detect = true;
  /// Off: the page is taken to be upright, and no line is turned over.
  bool classify = true;
  /// Off: lines have boxes and no text.
  bool recognise = true;
};

/// An ONNX model, from `bytes` if there are any and otherwise from `path`.
struct Model {
  std::filesystem::path path{};
  std::vector<std::byte> bytes{};
  /// The text of the model's `inference.yml`, if it has one.
  std::string config{};

  bool empty() const noexcept { return path.empty() && bytes.empty(); }
};

struct MORTAR_API Models {
  Model detector{};
  /// Optional. Without it the recogniser tries doubtful lines both ways up, which is slower.
  Model classifier{};
  Model recogniser{};
  /// The text of a dictionary file: one entry a line, or YAML with `character_dict`.
  /// Empty: the one in the recogniser's config, or else in its metadata.
  std::string dictionary{};

  static constexpr std::string_view default_name = "v6-small";

  /// The names that `named` knows.
  static std::vector<std::string> names();

  /// Downloads a set from the hub, unless it is cached.
  static Models named(std::string_view name, const Stages& stages = {},
                      const hub::FetchOptions& options = {});

  /// Finds a set in or under a folder, laid out as by PaddlePaddle, RapidOCR or retto.
  static Models from_folder(const std::filesystem::path& folder);
};

}  // namespace mortar::ocr
