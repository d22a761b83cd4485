#include "fuzz/targets.hpp"
#include "image/codecs.hpp"

namespace mortar::fuzz {
namespace {

constexpr ImageOptions small{.max_pixels = 1 << 14};

void check(const Image& page) {
  const std::int64_t pixels = std::int64_t{page.width()} * page.height();
  require(pixels >= 1 && pixels <= small.max_pixels, "a page is within the limit");
}

}  // namespace

bool bmp(std::string_view input) {
  const auto page = attempt([&] { return detail::decode_bmp(input, small).image; });
  if (page) check(*page);
  return page.has_value();
}

/// Mortar's code for PNM, and around the libraries for the other formats.
bool image(std::string_view input) {
  // A PDF is read by qpdf and PDFium, which the fuzzer cannot see into.
  if (input.find("%PDF-") != std::string_view::npos) return false;
  const auto document = attempt([&] { return Document(bytes_of(input), small); });
  if (!document) return false;
  const auto page =
      attempt([&] { return document->salvage_page(document->page_count() - 1).image; });
  if (page) check(*page);
  return page.has_value();
}

}  // namespace mortar::fuzz
