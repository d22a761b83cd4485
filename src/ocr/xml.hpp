#pragma once

#include <array>
#include <string>
#include <string_view>

#include <mortar/ocr/page.hpp>

// hOCR and ALTO. `number` counts a page in its file, and `position` in the output.
namespace mortar::ocr {

std::string hocr_start();
/// `image` is the file's name as a quoted string.
std::string hocr_page(const Page& page, std::string_view image, int number, int position);
constexpr std::string_view hocr_end = "</body>\n</html>\n";

std::string alto_start(std::string_view source);
std::string alto_page(const Page& page, std::string_view source, int number, int position);
constexpr std::string_view alto_end = "</Layout>\n</alto>\n";

std::string escaped_comment(std::string_view text);

/// Left, top, right and bottom.
std::array<long, 4> edges_of(const Box& box);
/// With four decimals, whatever the locale.
std::string score_text(float score);

}  // namespace mortar::ocr
