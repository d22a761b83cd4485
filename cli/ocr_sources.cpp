#include "ocr_sources.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include "command.hpp"
#include "file_identity.hpp"
#include "image/file_kind.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;

/// Formats that cannot be read are listed too, so that they are reported rather than passed over.
bool is_named_as_image(const fs::path& path) {
  const std::string extension = detail::lower_case(detail::to_utf8(path.extension()));
  constexpr std::string_view known[] = {".jpg", ".jpeg", ".jpe", ".jfif", ".jp2",  ".j2k",
                                        ".j2c", ".jpx",  ".jpf", ".png",  ".gif",  ".webp",
                                        ".bmp", ".pbm",  ".pgm", ".ppm",  ".pnm",  ".pam",
                                        ".tif", ".tiff", ".pdf", ".heic", ".heif", ".avif"};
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

bool is_within(const fs::path& inner, const fs::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

class FolderSearch {
 public:
  FolderSearch(const std::vector<fs::path>& results, std::vector<OcrSource>& sources,
               std::vector<std::string>& passed_over)
      : results_(results), sources_(sources), passed_over_(passed_over) {}

  void add_folder(const fs::path& folder) {
    std::vector<std::pair<std::string, fs::directory_entry>> entries;
    std::error_code error;
    open_.push_back(identity_of(folder));
    seen_.insert(open_.back());
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      entries.emplace_back(sort_key(entry->path()), *entry);
    }
    if (error) {
      sources_.push_back({folder, detail::concat("cannot list ", folder, ": ", error.message())});
    }
    std::ranges::sort(entries, {}, &decltype(entries)::value_type::first);
    for (const auto& [key, entry] : entries) {
      if (key.starts_with('.')) {
        pass_over(entry, "hidden");
      } else if (entry.is_directory(error)) {
        add_subfolder(entry);
      } else {
        add_file(entry);
      }
    }
    open_.pop_back();
  }

 private:
  void add_subfolder(const fs::directory_entry& entry) {
    const auto is_entry = [&](const fs::path& folder) {
      return detail::is_same_file(entry, folder);
    };
    if (std::ranges::any_of(results_, is_entry)) return;
    const fs::path real = identity_of(entry);
    std::error_code error;
    if (std::ranges::any_of(open_, [&](const fs::path& open) { return is_within(open, real); })) {
      pass_over(entry, "a link to a folder above it");
    } else if (seen_.contains(real) || (entry.is_symlink(error) && is_searched_by_name(real))) {
      pass_over(entry, "the folder is read under another name");
    } else {
      add_folder(entry);
    }
  }

  bool is_searched_by_name(const fs::path& real) const {
    const auto is_hidden = [](const fs::path& name) { return name.native().starts_with('.'); };
    // The way from a folder that is not above it starts with "..", which counts as hidden.
    return std::ranges::none_of(real.lexically_relative(open_.front()), is_hidden);
  }

  void add_file(const fs::directory_entry& entry) {
    std::error_code error;
    // Opening a pipe or a device could wait for ever.
    if (entry.is_other(error)) return pass_over(entry, "not a regular file");
    if (is_named_as_image(entry)) return sources_.push_back({entry});
    std::ifstream file(entry.path(), std::ios::binary);
    if (!file) return pass_over(entry, "cannot be opened");
    std::string start(256, '\0');
    start.resize(file.read(start.data(), std::ssize(start)).gcount());
    if (!detail::announced_kind(start)) return pass_over(entry, "not in a format that is read");
    sources_.push_back({entry});
  }

  void pass_over(const fs::path& path, std::string_view reason) {
    passed_over_.push_back(
        detail::concat("  ", printable(detail::to_utf8(path)), ": ", reason, '\n'));
  }

  const std::vector<fs::path>& results_;
  std::vector<OcrSource>& sources_;
  std::vector<std::string>& passed_over_;
  /// The real paths of the folders that lead to the one being searched, and of all so far.
  std::vector<fs::path> open_;
  std::set<fs::path> seen_;
};

}  // namespace

bool names_one_picture(const fs::path& draw) {
  const bool is_png = detail::lower_case(detail::to_utf8(draw.extension())) == ".png";
  if (!is_png && is_named_as_image(draw)) throw Misuse("--draw takes a folder or a .png name");
  return is_png;
}

std::vector<OcrSource> list_ocr_sources(const std::vector<std::string>& arguments,
                                        const std::vector<fs::path>& results) {
  std::vector<OcrSource> sources;
  std::vector<std::string> passed_over;
  for (const std::string& argument : arguments) {
    const fs::path path = argument == "-" ? fs::path() : detail::from_utf8(argument);
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
      sources.push_back({path, argument.empty() ? "a path is empty" : ""});
      continue;
    }
    const std::size_t before = sources.size();
    FolderSearch(results, sources, passed_over).add_folder(path);
    if (sources.size() == before)
      sources.push_back({path, detail::concat(path, " holds no images")});
  }
  if (const std::size_t count = passed_over.size(); count > 0) {
    print_warning(detail::concat("passed over ", count, count == 1 ? " file:" : " files:"));
    print_note(detail::join(passed_over, ""));
  }
  return sources;
}

}  // namespace mortar::cli
