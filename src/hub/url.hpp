#pragma once

#include <string>
#include <string_view>

namespace mortar::hub {

/// The parts of an http(s) address.
struct Url {
  /// Throws `invalid_argument` if the address is malformed.
  explicit Url(const std::string& address);

  /// The address without its password and query, which may be secret.
  std::string printable() const { return origin + path; }

  /// The address of `relative`, a path from this file's folder.
  std::string sibling(std::string_view relative) const;

  std::string text;
  std::string origin;  ///< "https://host", with the port unless it is the usual one.
  std::string path;    ///< Still escaped.
};

/// Percent-encodes everything but unreserved characters and those in `keep`.
std::string escape(std::string_view text, std::string_view keep = "");
std::string unescape(std::string_view text);

/// Whether a path with forward slashes names something below its folder on every platform.
bool stays_inside(std::string_view relative);

}  // namespace mortar::hub
