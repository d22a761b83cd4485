#include "support/names.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "support/text.hpp"

namespace mortar::detail {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string suggest(std::string_view name, const std::vector<std::string>& known,
                    std::string_view what) {
  if (known.empty()) return "there are none";

  const std::string lower = lower_case(name);
  const std::string* nearest = nullptr;
  std::size_t too_far = std::min(name.size(), 2 + name.size() / 4) + (name.size() > 3 ? 1 : 0);
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(lower, lower_case(candidate));
    if (distance < too_far) {
      too_far = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return concat("did you mean \"", *nearest, "\"?");

  constexpr std::size_t most_listed = 20;
  const auto listed = std::span(known).first(std::min(known.size(), most_listed));
  return concat(what, " are \"", join(listed, "\", \""),
                known.size() > most_listed ? "\", ..." : "\"");
}

}  // namespace mortar::detail
