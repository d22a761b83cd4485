#include <algorithm>

#include <mortar/provider.hpp>

#include "fuzz/targets.hpp"
#include "hub/source.hpp"
#include "ocr/config.hpp"
#include "ocr/dictionary.hpp"
#include "ocr/unicode.hpp"
#include "support/text.hpp"

namespace mortar::fuzz {
namespace {

using detail::concat;

void require_inside(const std::string& relative) {
  const std::filesystem::path place = "cache" / detail::from_utf8(relative);
  require(place.lexically_normal() == place && *place.begin() == "cache" && place.has_filename() &&
              relative.find('\0') == std::string::npos,
          "a source names a file inside the cache");
}

bool hub_source(std::string_view input) {
  const auto file = attempt([&] { return hub::HubFile::parse(input); });
  if (!file) return false;
  for (const std::string& part : {file->owner, file->repository, file->revision, file->path}) {
    require_inside(part);
  }
  return true;
}

bool web_source(std::string_view input) {
  const auto url = attempt([&] { return hub::Url(std::string(input)); });
  if (!url) return false;
  const std::string name = hub::file_name_of(*url);
  require_inside(name);
  require(url->printable().find('?') == std::string::npos, "a query is not printed");
  require(input.find('\0') == std::string_view::npos, "no part of an address is dropped");
  if (name.ends_with(".onnx")) {
    require(hub::Url(url->sibling("weights.bin")).origin == url->origin,
            "external data comes from the model's server");
  }
  return true;
}

}  // namespace

/// Dictionaries, as lines or as YAML, and the rest of `inference.yml`.
bool dictionary(std::string_view input) {
  attempt([&] { return ocr::parse_config(std::string(input), "the config"); });
  const auto entries = attempt([&] { return ocr::parse_dictionary(input); });
  if (!entries) return false;
  const auto classes = attempt([&] { return ocr::Dictionary(*entries, entries->size() + 2); });
  if (!classes) return false;
  for (int index = 1; index < classes->space(); ++index) {
    std::string text;
    for (const char32_t code : (*classes)[index]) ocr::append_utf8(text, code);
    require(text == (*entries)[index - 1], "a class spells its entry");
  }
  if (input.find("character_dict") == std::string_view::npos) {
    const std::string from_windows = concat("\xEF\xBB\xBF", detail::join(*entries, "\r\n"), "\r\n");
    require(ocr::parse_dictionary(from_windows) == *entries, "a BOM and CRLF change nothing");
  }
  return true;
}

/// Only parses: the fuzzer is built without the code that downloads.
bool source(std::string_view input) {
  require(hub::unescape(hub::escape(input, "/")) == input, "escaping loses nothing");
  const std::string scheme = hub::scheme_of(input);
  if (scheme == "hf") return hub_source(input);
  return (scheme == "http" || scheme == "https") && web_source(input);
}

bool provider(std::string_view input) {
  const auto parsed = attempt([&] { return Provider::parse(input); });
  if (!parsed) return false;
  std::vector<std::string> options;
  for (const auto& [key, value] : parsed->options) options.push_back(concat(key, '=', value));
  const Provider again = Provider::parse(concat(parsed->name, ':', detail::join(options, ",")));
  require(again.name == parsed->name && again.options == parsed->options,
          "options written out read back the same");
  return true;
}

}  // namespace mortar::fuzz
