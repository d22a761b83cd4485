#include <algorithm>

#include <mortar/ocr/models.hpp>

#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar::ocr {
namespace {

using detail::concat;

/// PaddlePaddle's repositories, without their "_onnx".
struct OfficialSet {
  std::string_view name;
  std::string_view detector;
  std::string_view recogniser;
};

constexpr std::string_view v5_detector = "PP-OCRv5_mobile_det";
constexpr std::string_view official_classifier = "PP-LCNet_x0_25_textline_ori";
constexpr OfficialSet official_sets[] = {
    {"v6-tiny", "PP-OCRv6_tiny_det", "PP-OCRv6_tiny_rec"},
    {"v6-small", "PP-OCRv6_small_det", "PP-OCRv6_small_rec"},
    {"v6-medium", "PP-OCRv6_medium_det", "PP-OCRv6_medium_rec"},
    {"v5", v5_detector, "PP-OCRv5_mobile_rec"},
    {"v5-latin", v5_detector, "latin_PP-OCRv5_mobile_rec"},
    {"v5-eslav", v5_detector, "eslav_PP-OCRv5_mobile_rec"},
    {"v5-korean", v5_detector, "korean_PP-OCRv5_mobile_rec"},
    {"v5-arabic", v5_detector, "arabic_PP-OCRv5_mobile_rec"},
    {"v5-devanagari", v5_detector, "devanagari_PP-OCRv5_mobile_rec"},
    {"v5-thai", v5_detector, "th_PP-OCRv5_mobile_rec"},
};

Model fetch_official(std::string_view repository, const hub::FetchOptions& options) {
  const std::string prefix = concat("hf://PaddlePaddle/", repository, "_onnx/inference.");
  return {.path = hub::fetch(prefix + "onnx", options),
          .config = detail::read_file(hub::fetch(prefix + "yml", options), "config")};
}

Models fetch_set(const OfficialSet& set, const Stages& stages, const hub::FetchOptions& options) {
  Models models;
  if (stages.detect) models.detector = fetch_official(set.detector, options);
  // Mortar's own settings measure as well as its published ones, and find fewer stray marks.
  if (set.name == "v6-small") models.detector.config.clear();
  if (stages.recognise) models.recogniser = fetch_official(set.recogniser, options);
  if (stages.classify) models.classifier = fetch_official(official_classifier, options);
  return models;
}

Models fetch_v4(const Stages& stages, const hub::FetchOptions& options) {
  const auto fetch = [&](std::string_view file) {
    return hub::fetch(concat("hf://pk5ls20/PaddleModel/retto/onnx/", file), options);
  };
  Models models;
  if (stages.detect) models.detector.path = fetch("ch_PP-OCRv4_det_infer.onnx");
  if (stages.classify) models.classifier.path = fetch("ch_ppocr_mobile_v2.0_cls_infer.onnx");
  if (stages.recognise) {
    models.recogniser.path = fetch("ch_PP-OCRv4_rec_infer.onnx");
    models.dictionary = detail::read_file(fetch("ppocr_keys_v1.txt"), "dictionary");
  }
  return models;
}

}  // namespace

std::vector<std::string> Models::names() {
  std::vector<std::string> names;
  for (const OfficialSet& set : official_sets) names.emplace_back(set.name);
  names.emplace_back("v4");
  return names;
}

Models Models::named(std::string_view name, const Stages& stages,
                     const hub::FetchOptions& options) {
  const auto* set = std::ranges::find(official_sets, name, &OfficialSet::name);
  if (set == std::end(official_sets) && name != "v4") {
    detail::fail(ErrorCode::not_found, "there are no OCR models named \"", name,
                 "\"; the names are ", detail::join(names(), ", "));
  }
  try {
    return name == "v4" ? fetch_v4(stages, options) : fetch_set(*set, stages, options);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    detail::fail(error.code(), "cannot get the OCR models \"", name, "\": ", error.what(),
                 "\nTo do without the hub, put a PP-OCR detector and recogniser (.onnx, with their "
                 "inference.yml or dictionary) in a folder, and pass it to --models or "
                 "Models::from_folder.");
  }
}

}  // namespace mortar::ocr
