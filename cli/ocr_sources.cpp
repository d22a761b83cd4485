#include <algorithm>

#include "command.hpp"
#include "ocr_batch.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;

/// Formats that cannot be read are listed too, so that they are reported rather than passed over.
bool is_named_as_image(const fs::path& path) {
  const std::string extension = detail::lower_case(detail::to_utf8(path.extension()));
  constexpr std::string_view known[] = {".jpg",  ".jpeg", ".jpe",  ".jfif", ".png",
                                        ".webp", ".bmp",  ".tif",  ".tiff", ".pdf",
                                        ".gif",  ".heic", ".heif", ".avif"};
  return std::ranges::find(known, extension) != std::end(known);
}

/// Pads numbers, so that page2 sorts before page10.
std::string sort_key(const fs::path& path) {
  std::string key;
  std::size_t digits = 0;
  for (const char letter : detail::to_utf8(path.filename()) + '\0') {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit && digits > 0 && digits < 20) key.insert(key.size() - digits, 20 - digits, '0');
    digits = is_digit ? digits + 1 : 0;
    key += letter;
  }
  return key + detail::to_utf8(path.filename());
}

void add_folder(const fs::path& folder, const fs::path& pictures, std::vector<OcrSource>& sources) {
  std::vector<std::pair<std::string, fs::directory_entry>> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    entries.emplace_back(sort_key(entry->path()), *entry);
  }
  if (error)
    sources.push_back({folder, detail::concat("cannot list ", folder, ": ", error.message())});
  std::ranges::sort(entries, {}, &decltype(entries)::value_type::first);
  for (const auto& [key, entry] : entries) {
    if (key.starts_with('.')) continue;
    if (entry.is_directory(error)) {
      if (entry.is_symlink(error) || fs::equivalent(entry.path(), pictures, error)) continue;
      add_folder(entry.path(), pictures, sources);
    } else if (is_named_as_image(entry.path()) && !entry.is_other(error)) {
      sources.push_back({entry.path()});
    }
  }
}

}  // namespace

bool names_one_picture(const fs::path& draw) {
  const bool is_png = detail::lower_case(detail::to_utf8(draw.extension())) == ".png";
  if (!is_png && is_named_as_image(draw)) throw Misuse("--draw takes a folder or a .png name");
  return is_png;
}

std::vector<OcrSource> list_ocr_sources(const std::vector<std::string>& arguments,
                                        const fs::path& pictures) {
  std::vector<OcrSource> sources;
  for (const std::string& argument : arguments) {
    const fs::path path = argument == "-" ? fs::path() : detail::from_utf8(argument);
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
      sources.push_back({path, argument.empty() ? "a path is empty" : ""});
      continue;
    }
    const std::size_t before = sources.size();
    add_folder(path, pictures, sources);
    if (sources.size() == before)
      sources.push_back({path, detail::concat(path, " holds no images")});
  }
  return sources;
}

}  // namespace mortar::cli
