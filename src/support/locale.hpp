#pragma once

// ONNX Runtime's StringNormalizer changes case by a locale of the system's, which containers lack.

#include <locale>
#include <stdexcept>
#include <string>
#include <string_view>

namespace mortar::detail {

/// For a node that names none.
constexpr const char* default_text_locale = "en_US.UTF-8";
/// Comes with the C library, and changes case as every language does but the Turkic ones.
constexpr const char* neutral_text_locale = "C.UTF-8";

inline bool has_locale(const std::string& name) {
  try {
    const std::locale found(name);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

inline std::string how_to_install_locale(std::string_view name) {
  return std::string("install the locale ")
      .append(name)
      .append(": apt-get install locales-all, or dnf install glibc-all-langpacks");
}

}  // namespace mortar::detail
