#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mortar::ocr {

/// The entries of a dictionary file. Trailing blanks are trimmed, unless they are the entry.
std::vector<std::string> parse_dictionary(std::string_view text);

/// What each of a recogniser's classes stands for: nothing, then the entries, then a space.
class Dictionary {
 public:
  /// Throws unless the entries fit the model's classes.
  Dictionary(const std::vector<std::string>& entries, std::size_t class_count);

  static constexpr int blank = 0;
  int space() const { return size() - 1; }
  int size() const { return static_cast<int>(classes_.size()); }
  const std::u32string& operator[](int index) const { return classes_[index]; }

  /// The classes that consist of these characters. Throws if there are none.
  std::vector<int> classes_of(std::string_view characters) const;

  /// The classes of the digits and letters that are taken for each other.
  const std::vector<int>& confusable() const { return confusable_; }

 private:
  std::vector<int> confusable_;
  std::vector<std::u32string> classes_;
};

}  // namespace mortar::ocr
