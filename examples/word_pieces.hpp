#pragma once

#include <cctype>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

/// BERT's uncased tokeniser, for unaccented English. Other text needs a full tokeniser library.
class WordPieces {
 public:
  explicit WordPieces(const std::filesystem::path& vocabulary) {
    std::ifstream file(vocabulary);
    std::int64_t id = 0;
    for (std::string piece; std::getline(file, piece);) ids_[piece] = id++;
  }

  std::vector<std::int64_t> encode(const std::string& text) const {
    std::stringstream words;
    for (const unsigned char letter : text) {
      const char* gap = std::ispunct(letter) ? " " : "";
      words << gap << static_cast<char>(std::tolower(letter)) << gap;
    }
    std::vector<std::int64_t> tokens{ids_.at("[CLS]")};
    for (std::string word; words >> word;) {
      for (const std::int64_t id : split(word)) tokens.push_back(id);
    }
    if (tokens.size() >= max_tokens) tokens.resize(max_tokens - 1);
    tokens.push_back(ids_.at("[SEP]"));
    return tokens;
  }

 private:
  static constexpr std::size_t max_tokens = 256;
  static constexpr std::size_t max_word_length = 100;

  /// Takes the longest known piece again and again. Pieces after the first are marked "##".
  std::vector<std::int64_t> split(std::string word) const {
    if (word.size() > max_word_length) return {ids_.at("[UNK]")};
    std::vector<std::int64_t> pieces;
    for (std::string mark; !word.empty(); mark = "##") {
      std::size_t length = word.size();
      while (length > 0 && !ids_.contains(mark + word.substr(0, length))) --length;
      if (length == 0) return {ids_.at("[UNK]")};
      pieces.push_back(ids_.at(mark + word.substr(0, length)));
      word.erase(0, length);
    }
    return pieces;
  }

  std::unordered_map<std::string, std::int64_t> ids_;
};
