#include "hub/url.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar::hub {
namespace {

using namespace detail;
using CurlText = std::unique_ptr<char, void (*)(void*)>;

std::string part_of(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  curl_url_get(url, part, &text, flags);
  const CurlText owner(text, curl_free);
  return text != nullptr ? text : "";
}

/// For an address that cannot be parsed, where any "@" may end a password.
std::string without_secrets(std::string address) {
  const std::size_t start = address.find("://");
  const std::size_t end = address.rfind('@');
  if (end != std::string::npos && address.find('?') < end) {  // in a password, or in the query
    return start < address.find('?') ? address.substr(0, start + 3) + "..." : "...";
  }
  if (end != std::string::npos && start < end) address.erase(start + 3, end - start - 2);
  return address.substr(0, address.find('?'));
}

}  // namespace

Url::Url(const std::string& address) {
  for (const char letter : address) text += letter == ' ' ? "%20" : std::string(1, letter);
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  const bool parsed = text.find('\0') == std::string::npos &&
                      curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
  const std::string scheme = parsed ? part_of(url.get(), CURLUPART_SCHEME) : "";
  if (scheme != "http" && scheme != "https") {
    fail(ErrorCode::invalid_argument, '"', without_secrets(address),
         "\" is not a valid http or https address");
  }
  origin = concat(scheme, "://", lower_case(part_of(url.get(), CURLUPART_HOST)));
  const std::string port = part_of(url.get(), CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  if (!port.empty()) origin += concat(':', port);
  path = part_of(url.get(), CURLUPART_PATH);
}

std::string Url::sibling(std::string_view relative) const {
  const std::string file = text.substr(0, text.find_first_of("?#"));
  return file.substr(0, file.rfind('/') + 1) + escape(relative, "/");
}

std::string escape(std::string_view text, std::string_view keep) {
  std::string result;
  for (const char letter : text) {
    if (keep.find(letter) != std::string_view::npos) {
      result += letter;
    } else if (const CurlText escaped{curl_easy_escape(nullptr, &letter, 1), curl_free}) {
      result += escaped.get();
    }
  }
  return result;
}

std::string unescape(std::string_view text) {
  int size = 0;
  const CurlText result(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &size),
                        curl_free);
  return result ? std::string(result.get(), size) : std::string();
}

bool stays_inside(std::string_view relative) {
  const auto is_unsafe = [](unsigned char letter) { return letter < ' ' || letter == '\\'; };
  const bool has_drive = relative.size() > 1 && relative[1] == ':';
  if (has_drive || std::ranges::any_of(relative, is_unsafe)) return false;
  const std::string enclosed = concat('/', relative, '/');
  return std::ranges::all_of(
      std::initializer_list<const char*>{"//", "/./", "/../"},
      [&](const char* step) { return enclosed.find(step) == enclosed.npos; });
}

}  // namespace mortar::hub
