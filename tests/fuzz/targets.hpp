#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include <mortar/error.hpp>

/// A target gives any bytes to one parser and says whether they were accepted. An exception that
/// leaves it is a find: the parser threw something other than Error, or broke a promise.
namespace mortar::fuzz {

using Target = bool (*)(std::string_view input);

bool npy(std::string_view input);
bool pb(std::string_view input);
bool model(std::string_view input);
bool json(std::string_view input);
bool dictionary(std::string_view input);
bool bmp(std::string_view input);
bool image(std::string_view input);
bool source(std::string_view input);
bool provider(std::string_view input);

inline Target find_target(std::string_view name) {
  constexpr std::pair<std::string_view, Target> targets[] = {{"npy", npy},
                                                             {"pb", pb},
                                                             {"model", model},
                                                             {"json", json},
                                                             {"dictionary", dictionary},
                                                             {"bmp", bmp},
                                                             {"image", image},
                                                             {"source", source},
                                                             {"provider", provider}};
  for (const auto& [known, target] : targets) {
    if (name == known) return target;
  }
  throw std::invalid_argument("there is no fuzz target \"" + std::string(name) + '"');
}

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

/// What `parse` gives, or nothing if it refuses.
template <class Parse>
auto attempt(const Parse& parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

}  // namespace mortar::fuzz
