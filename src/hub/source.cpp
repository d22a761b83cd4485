#include "hub/source.hpp"

#include <algorithm>

#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar::hub {
namespace {

using namespace detail;

/// Removes and returns the text before the next slash.
std::string take_segment(std::string_view& text) {
  const std::string_view segment = text.substr(0, text.find('/'));
  text.remove_prefix(std::min(segment.size() + 1, text.size()));
  return std::string(segment);
}

}  // namespace

std::string scheme_of(std::string_view source) {
  const std::size_t end = source.find("://");
  const bool has_scheme = end != std::string_view::npos && end > 1 && source.find('/') > end;
  return has_scheme ? lower_case(source.substr(0, end)) : "";
}

HubFile HubFile::parse(std::string_view source) {
  std::string_view rest = source.substr(std::string_view("hf://").size());
  HubFile file;
  file.in_dataset = rest.starts_with("datasets/");
  if (file.in_dataset) take_segment(rest);
  file.owner = take_segment(rest);
  file.repository = take_segment(rest);
  if (const std::size_t at = file.repository.find('@'); at != std::string::npos) {
    file.revision = unescape(file.repository.substr(at + 1));
    file.repository.erase(at);
  }
  if (file.revision == "refs" && (rest.starts_with("pr/") || rest.starts_with("convert/"))) {
    file.revision += '/' + take_segment(rest);
    file.revision += '/' + take_segment(rest);
  }
  file.path = rest;
  if (!is_plain_name(file.owner) || !is_plain_name(file.repository) ||
      !stays_inside(file.revision) || !stays_inside(file.path)) {
    fail(ErrorCode::invalid_argument, '"', source,
         "\" does not name a file; the form is hf://owner/repo[@revision]/file");
  }
  return file;
}

bool is_plain_name(std::string_view name) { return stays_inside(name) && escape(name) == name; }

std::string file_name_of(const Url& url) {
  const std::string path = unescape(url.path);
  const std::string name = path.substr(path.rfind('/') + 1);
  return stays_inside(name) ? name : "download";
}

}  // namespace mortar::hub
