#include "ocr_plan.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <set>

#include "command.hpp"
#include "file_identity.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;
using detail::concat;

/// 0 if it is not a number.
int page_number(std::string_view text, int if_empty) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (text.empty()) return if_empty;
  int number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  return end == std::to_address(text.end()) ? number : 0;
}

/// Absolute, and with one spelling of a drive's letter.
fs::path plain(const fs::path& path) {
  const fs::path whole = fs::absolute(path).lexically_normal();
  const std::string drive = detail::lower_case(detail::to_utf8(whole.root_name()));
  return detail::from_utf8(drive) / whole.root_directory() / whole.relative_path();
}

fs::path common_folder(const std::vector<std::string>& arguments) {
  std::optional<fs::path> common;
  for (const std::string& argument : arguments) {
    if (argument == "-") throw Misuse("--output-dir needs files with names, not standard input");
    if (argument.empty()) continue;
    const fs::path path = plain(detail::from_utf8(argument));
    std::error_code absent;
    const fs::path folder = fs::is_directory(path, absent) ? path : path.parent_path();
    if (!common) common = folder;
    fs::path shared;
    for (auto part = folder.begin(), end = std::ranges::mismatch(folder, *common).in1; part != end;
         ++part) {
      shared /= *part;
    }
    if (shared.empty()) throw Misuse("--output-dir needs inputs that are all on one drive");
    common = shared;
  }
  return common.value_or("");
}

bool is_done(const OcrSource& source) {
  std::error_code no_output;
  std::error_code no_input;
  const bool is_newer =
      fs::last_write_time(source.output, no_output) >= fs::last_write_time(source.path, no_input);
  return source.error.empty() && !no_output && !no_input && is_newer;
}

}  // namespace

PageSelection::PageSelection(const std::string& text) {
  for (std::size_t at = 0; at <= text.size() && !text.empty();) {
    const std::string_view part = std::string_view(text).substr(at, text.find(',', at) - at);
    at += part.size() + 1;
    const std::size_t dash = part.find('-');
    const int first = page_number(part.substr(0, dash), 0);
    const int last = dash == part.npos ? first : page_number(part.substr(dash + 1), INT_MAX);
    if (first < 1 || last < first) {
      throw Misuse(
          concat("--pages: expected numbers from 1 and rising ranges, as in 1-3,7,10-, got \"",
                 part, '"'));
    }
    ranges_.emplace_back(first, last);
  }
}

std::vector<int> PageSelection::indices_in(const std::string& source, int page_count) const {
  std::vector<int> indices;
  for (int number = 1; number <= page_count; ++number) {
    const auto holds = [&](const auto& range) {
      return range.first <= number && number <= range.second;
    };
    if (ranges_.empty() || std::ranges::any_of(ranges_, holds)) indices.push_back(number - 1);
  }
  const auto missing =
      std::ranges::find_if(ranges_, [&](const auto& range) { return range.first > page_count; });
  if (missing == ranges_.end()) return indices;
  const std::string message =
      concat(source, " has no page ", missing->first, "; its last is ", page_count);
  if (indices.empty()) throw Error(ErrorCode::invalid_argument, message);
  print_warning(message);
  return indices;
}

void check_output_file(const fs::path& file, const OcrFormat& format,
                       const std::vector<OcrSource>& sources) {
  std::error_code absent;
  if (fs::is_directory(file, absent))
    throw Misuse(concat("--output ", file, " is a folder; use --output-dir"));
  for (const OcrSource& source : sources) {
    const bool is_input = fs::is_regular_file(file, absent) &&
                          (source.path.empty() ? detail::is_standard_input(file)
                                               : detail::is_same_file(source.path, file));
    if (is_input && (format.written || sources.size() > 1 || source.path.empty())) {
      throw Misuse(
          concat("--output ", file, " is an input, which only its own searchable PDF can replace"));
    }
  }
  // Better now than after all the reading.
  const InterruptGuard guard;
  if (!fs::is_other(file, absent)) fs::remove(detail::create_temporary_for(file));
}

void plan_output_folder(const fs::path& folder, const OcrFormat& format, bool resume,
                        const std::vector<std::string>& arguments,
                        std::vector<OcrSource>& sources) {
  const fs::path root = common_folder(arguments);
  std::set<fs::path> inputs;
  for (const OcrSource& source : sources) inputs.insert(identity_of(source.path));
  std::set<fs::path> named;
  std::erase_if(sources, [&](const OcrSource& source) {
    return !source.path.empty() && !named.insert(plain(source.path)).second;
  });

  std::set<fs::path> outputs;
  for (OcrSource& source : sources) {
    if (!source.error.empty()) continue;
    // The input's extension stays, so that a.jpg and a.png never share a name.
    source.output = folder / plain(source.path).lexically_relative(root);
    if (format.written ||
        detail::lower_case(detail::to_utf8(source.path.extension())) != format.extension) {
      source.output += format.extension;
    }
    const fs::path identity = identity_of(source.output);
    const bool is_input = inputs.contains(identity);
    if (is_input || !outputs.insert(identity).second) {
      source.error = concat("cannot write the results of ", source.path, ": ", source.output,
                            is_input ? " is an input" : " holds those of another file");
    }
  }
  const std::size_t done = resume ? std::erase_if(sources, is_done) : 0;
  if (done > 0) print_note(concat(done, done == 1 ? " file is" : " files are", " done already\n"));
  fs::create_directories(folder);
}

}  // namespace mortar::cli
