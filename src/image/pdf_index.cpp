#include "image/pdf_index.hpp"

#include <algorithm>
#include <charconv>

#include "support/text.hpp"

namespace mortar::detail {
namespace {

/// Takes a number and the spaces after it from the end of the text. -1 if there is none.
int take_last_number(std::string_view& text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  const std::string_view digits = text.substr(text.find_last_not_of("0123456789") + 1);
  text.remove_suffix(digits.size());
  int value = -1;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

std::string padded(std::size_t number, std::size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - digits.size(), '0') + digits;
}

}  // namespace

PdfIndex::PdfIndex(std::string_view bytes) : file_size_(bytes.size()) {
  // A reader may make room for every number up to the highest.
  constexpr int max_number = 8'000'000;
  // Each starts as "12 0 obj", and replaces any earlier one of its number.
  for (std::size_t at = bytes.find("obj"); at != bytes.npos; at = bytes.find("obj", at + 3)) {
    std::string_view before = bytes.substr(0, at);
    const int generation = take_last_number(before);
    const int number = take_last_number(before);
    if (generation < 0 || generation >= 65535 || number < 1 || number > max_number) continue;
    // Half a stream can be read, but half a dictionary would pass for a whole one.
    const std::size_t next = bytes.find("obj", at + 3);
    if (next == bytes.npos && bytes.find("stream", at) == bytes.npos) break;
    places_[number] = {number, generation, before.size()};
  }
  // What is left refers to objects that are not, so new ones keep well clear of those numbers.
  first_added_ = next_added_ = (places_.empty() ? 0 : places_.rbegin()->first) + 200'000;
}

std::vector<PdfIndex::Place> PdfIndex::places() const {
  std::vector<Place> places;
  for (const auto& [number, place] : places_) {
    if (number < first_added_) places.push_back(place);
  }
  std::ranges::sort(places, {}, &Place::offset);
  return places;
}

std::size_t PdfIndex::offset_of(int number) const {
  const auto found = places_.find(number);
  return found == places_.end() ? 0 : found->second.offset;
}

void PdfIndex::define(int number, int generation, std::string_view body) {
  if (number < 1 || number >= next_added_) return;
  places_[number] = {number, generation, file_size_ + unwritten_.size()};
  unwritten_ += concat(number, ' ', generation, " obj\n", body, "\nendobj\n");
}

int PdfIndex::add(std::string_view body) {
  const int number = next_added_++;
  define(number, 0, body);
  return number;
}

void PdfIndex::append_to(std::string& bytes, const std::vector<int>& nodes) {
  std::string kids;
  for (const int node : nodes) kids += concat(node, " 0 R ");
  const int tree = add(concat("<</Type/Pages/Count ", nodes.size(), "/Kids[", kids, "]>>"));
  const int root = add(concat("<</Type/Catalog/Pages ", tree, " 0 R>>"));
  bytes += unwritten_;
  unwritten_.clear();

  const std::size_t start = bytes.size();
  bytes += "xref\n0 1\n0000000000 65535 f \n";
  for (const auto& [number, place] : places_) {
    bytes +=
        concat(number, " 1\n", padded(place.offset, 10), ' ', padded(place.generation, 5), " n \n");
  }
  bytes += concat("trailer\n<</Size ", next_added_, "/Root ", root, " 0 R>>\nstartxref\n", start,
                  "\n%%EOF\n");
  file_size_ = bytes.size();
}

}  // namespace mortar::detail
