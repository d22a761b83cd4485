#pragma once

#include <charconv>
#include <string_view>

namespace mortar::detail {

/// The newest API in ONNX Runtime "1.N.x", which is N; `otherwise` for any other version. Asking a
/// runtime for a table that is too new makes it print, so its version's text is read first.
inline int api_offered_by(std::string_view version, int otherwise) {
  int minor = otherwise;
  if (version.starts_with("1.")) {
    std::from_chars(version.data() + 2, version.data() + version.size(), minor);
  }
  return minor;
}

}  // namespace mortar::detail
