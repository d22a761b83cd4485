#include <algorithm>
#include <cmath>
#include <sstream>

#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "image/subprocess.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

constexpr std::chrono::seconds time_limit(120);
constexpr std::size_t text_limit = 16 << 20;

[[noreturn]] void fail_as_damaged(const std::string& errors) {
  fail(ErrorCode::invalid_data, "damaged PDF: ", errors.substr(0, errors.find('\n')));
}

ProgramResult run_poppler(std::vector<std::string> command, const PdfSource& pdf,
                          std::size_t output_limit) {
  // An absolute path cannot be taken for an option or a URL.
  command.push_back(pdf.path.empty() ? "-" : std::filesystem::absolute(pdf.path).string());
  ProgramResult result;
  try {
    result = run_program(std::move(command), pdf.bytes, time_limit, output_limit);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    fail(ErrorCode::unsupported, error.what(), "; install poppler-utils to read PDF files");
  }
  if (result.succeeded) return result;
  if (result.errors.find("password") != std::string::npos) {
    fail(ErrorCode::unsupported, "the PDF needs a password");
  }
  fail_as_damaged(result.errors);
}

/// What follows the last `label`. The document's own title, which could hold it too, comes first.
std::istringstream field(const std::string& report, std::string_view label) {
  const std::size_t at = report.rfind(label);
  std::istringstream value(at == std::string::npos ? "" : report.substr(at + label.size()));
  value.imbue(std::locale::classic());
  return value;
}

int resolution_for(const PdfSource& pdf, const std::string& number, const ImageOptions& options) {
  const std::string report =
      run_poppler({"pdfinfo", "-f", number, "-l", number}, pdf, text_limit).output;
  double width = 0;
  double height = 0;
  char times = 0;
  if (!(field(report, number + " size:") >> width >> times >> height) || width * height <= 0) {
    fail(ErrorCode::invalid_data, "damaged PDF: the page has no size");
  }
  const auto pixels_at = [&](int dpi) {
    return std::ceil(width * dpi / 72) * std::ceil(height * dpi / 72);
  };
  int dpi = options.pdf_dpi;
  while (dpi > 0 && pixels_at(dpi) > static_cast<double>(options.max_pixels)) --dpi;
  if (dpi == 0) {
    fail(ErrorCode::limit_exceeded, "the page has more pixels than the limit of ",
         options.max_pixels, " at any resolution");
  }
  return dpi;
}

Image decode_ppm(std::string_view bytes) {
  std::istringstream header{std::string(bytes.substr(0, 64))};
  header.imbue(std::locale::classic());
  std::string magic;
  int width = 0;
  int height = 0;
  int white = 0;
  header >> magic >> width >> height >> white;
  const std::size_t size = std::size_t{3} * width * height;
  if (!header || magic != "P6" || bytes.size() <= size) {
    fail(ErrorCode::invalid_data, "damaged PDF: the page cannot be rendered");
  }
  Image image(width, height);
  std::copy_n(unsigned_data(bytes) + bytes.size() - size, size, image.row(0));
  return image;
}

}  // namespace

int count_pdf_pages(const PdfSource& pdf) {
  int count = 0;
  field(run_poppler({"pdfinfo"}, pdf, text_limit).output, "\nPages:") >> count;
  if (count < 1) fail(ErrorCode::invalid_data, "damaged PDF: it has no pages");
  check_page_count(count);
  return count;
}

Image render_pdf_page(const PdfSource& pdf, int index, const ImageOptions& options) {
  const std::string number = std::to_string(index + 1);
  const std::string dpi = std::to_string(resolution_for(pdf, number, options));
  const std::size_t limit = 3 * std::min<std::size_t>(options.max_pixels, 1 << 29) + text_limit;
  const ProgramResult result =
      run_poppler({"pdftoppm", "-cropbox", "-r", dpi, "-f", number, "-l", number}, pdf, limit);
  Image page = decode_ppm(result.output);
  // Poppler draws what it can and succeeds, even when that is nothing.
  if (!result.errors.empty() && is_one_colour(page)) fail_as_damaged(result.errors);
  return page;
}

}  // namespace mortar::detail
