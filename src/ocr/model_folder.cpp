#include <algorithm>
#include <array>

#include <mortar/ocr/models.hpp>

#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar::ocr {
namespace {

namespace fs = std::filesystem;
using detail::fail;

constexpr std::size_t max_text_size = 16 << 20;
constexpr int max_depth = 3;

enum Role { detector, classifier, recogniser, unknown };
constexpr std::array<std::string_view, 3> role_names{"detector", "classifier", "recogniser"};

/// The runs of letters in a name, in lower case.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char character : name) {
    const char lower = static_cast<char>(character | 0x20);
    if (lower >= 'a' && lower <= 'z') {
      words.back() += lower;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

Role role_in(std::string_view name) {
  for (const std::string& word : words_of(name)) {
    if (word == "det" || word.starts_with("detect")) return detector;
    if (word == "cls" || word == "textline" || word.starts_with("classif")) return classifier;
    if (word == "rec" || word.starts_with("recogni")) return recogniser;
  }
  return unknown;
}

std::string config_beside(fs::path model) {
  for (const char* extension : {".yml", ".yaml"}) {
    if (fs::exists(model.replace_extension(extension))) {
      return detail::read_file(model, "config", max_text_size);
    }
  }
  return "";
}

/// By the file's name, or else by its config, or else by the nearest folder that tells.
Role role_of(const fs::path& model, const fs::path& folder) {
  Role role = role_in(detail::to_utf8(model.stem()));
  if (role != unknown) return role;
  const std::string config = config_beside(model);
  const auto mentions = [&](const char* text) { return config.find(text) != std::string::npos; };
  if (mentions("DBPostProcess")) return detector;
  if (mentions("CTCLabelDecode")) return recogniser;
  if (mentions("180_degree")) return classifier;
  for (const fs::path& part : model.parent_path().lexically_relative(folder)) {
    const Role named = role_in(detail::to_utf8(part));
    if (named != unknown) role = named;
  }
  return role;
}

std::vector<fs::path> list_files(const fs::path& folder) {
  std::vector<fs::path> files;
  const auto options = fs::directory_options::follow_directory_symlink |
                       fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator entry(folder, options), end; entry != end; ++entry) {
    const bool hidden = detail::to_utf8(entry->path().filename()).starts_with('.');
    if (hidden || entry.depth() >= max_depth) entry.disable_recursion_pending();
    if (!hidden) files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

fs::path only_one(const std::vector<fs::path>& files, std::string_view role,
                  const fs::path& folder) {
  if (files.size() > 1) {
    fail(ErrorCode::invalid_argument, folder, " holds more than one ", role, ": ",
         detail::join(files, ", "), "; keep one set of models in a folder");
  }
  return files.empty() ? fs::path() : files[0];
}

/// A text file named like a dictionary. Those beside the recogniser come first.
fs::path find_dictionary(const std::vector<fs::path>& files, const fs::path& model,
                         const fs::path& folder) {
  std::vector<fs::path> beside;
  std::vector<fs::path> elsewhere;
  for (const fs::path& file : files) {
    const auto is_telling = [](const std::string& word) {
      return word == "keys" || word.starts_with("dict") || word.starts_with("char") ||
             word.starts_with("vocab");
    };
    const bool is_named = std::ranges::any_of(words_of(detail::to_utf8(file.stem())), is_telling);
    if (file.extension() != ".txt" || (!is_named && file.stem() != model.stem())) continue;
    (file.parent_path() == model.parent_path() ? beside : elsewhere).push_back(file);
  }
  return only_one(beside.empty() ? elsewhere : beside, "dictionary", folder);
}

Models find_models(const fs::path& folder) {
  const std::vector<fs::path> files = list_files(folder);
  std::array<std::vector<fs::path>, 4> by_role;
  for (const fs::path& file : files) {
    if (file.extension() == ".onnx") by_role[role_of(file, folder)].push_back(file);
  }
  const auto model_for = [&](Role role) {
    Model model{only_one(by_role[role], role_names[role], folder)};
    if (!model.empty()) model.config = config_beside(model.path);
    return model;
  };
  Models models{model_for(detector), model_for(classifier), model_for(recogniser)};
  if (models.detector.empty() && models.classifier.empty() && models.recogniser.empty()) {
    fail(ErrorCode::not_found, folder,
         " holds no OCR models: expected .onnx files with det, cls and rec in their names, or "
         "folders with inference.onnx and inference.yml");
  }
  const Model& reading = models.recogniser;
  if (!reading.empty() && reading.config.find("character_dict:") == std::string::npos) {
    const fs::path dictionary = find_dictionary(files, reading.path, folder);
    if (!dictionary.empty()) {
      models.dictionary = detail::read_file(dictionary, "dictionary", max_text_size);
    }
  }
  return models;
}

}  // namespace

Models Models::from_folder(const fs::path& folder) {
  try {
    if (!fs::is_directory(folder)) fail(ErrorCode::not_found, "there is no folder ", folder);
    return find_models(folder);
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::io, "cannot list ", folder, ": ", error.code().message());
  }
}

}  // namespace mortar::ocr
