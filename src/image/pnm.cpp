// Netpbm's own library is partly under the GPL, and ends the process on a bad file.
#include <algorithm>
#include <charconv>
#include <optional>

#include "image/codecs.hpp"
#include "image/file_kind.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

constexpr std::string_view spaces = " \t\r\n\v\f";

void skip_to(std::string_view& text, std::size_t position) {
  text.remove_prefix(std::min(position, text.size()));
}

void skip_spaces_and_comments(std::string_view& text) {
  for (;;) {
    skip_to(text, text.find_first_not_of(spaces));
    if (!text.starts_with('#')) return;
    skip_to(text, text.find_first_of("\r\n"));
  }
}

std::optional<int> take_number(std::string_view& text, std::size_t max_digits = 10) {
  skip_spaces_and_comments(text);
  const std::string_view digits = text.substr(0, max_digits);
  int value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || value < 0) return std::nullopt;
  text.remove_prefix(end - digits.data());
  return value;
}

struct PnmHeader {
  int width = 0;
  int height = 0;
  int channels = 1;
  int white = 1;
  /// The samples are written out as decimal numbers.
  bool plain = false;
  /// A sample is one bit, which is set for black.
  bool bitmap = false;

  std::size_t row_samples() const { return static_cast<std::size_t>(width) * channels; }
  std::size_t row_bytes() const {
    return bitmap ? (row_samples() + 7) / 8 : row_samples() * (white > 255 ? 2 : 1);
  }
};

void take_named_fields(std::string_view& text, PnmHeader& header) {
  for (std::string_view name; name != "ENDHDR" && !text.empty();) {
    skip_spaces_and_comments(text);
    name = text.substr(0, text.find_first_of(spaces));
    text.remove_prefix(name.size());
    if (name == "WIDTH") header.width = take_number(text).value_or(0);
    if (name == "HEIGHT") header.height = take_number(text).value_or(0);
    if (name == "DEPTH") header.channels = take_number(text).value_or(0);
    if (name == "MAXVAL") header.white = take_number(text).value_or(0);
  }
}

PnmHeader take_header(std::string_view& text) {
  if (!starts_as_pnm(text)) fail(ErrorCode::invalid_data, "damaged PNM: the page has no header");
  const int type = text[1] - '0';
  text.remove_prefix(2);
  PnmHeader header{
      .channels = type % 3 == 0 ? 3 : 1, .plain = type <= 3, .bitmap = type == 1 || type == 4};
  if (type == 7) {
    take_named_fields(text, header);
  } else {
    header.width = take_number(text).value_or(0);
    header.height = take_number(text).value_or(0);
    if (!header.bitmap) header.white = take_number(text).value_or(0);
  }
  if (header.width < 1 || header.height < 1 || header.white < 1 || header.white > 65535 ||
      header.channels < 1 || header.channels > 4) {
    fail(ErrorCode::invalid_data, "damaged PNM: the header is not valid");
  }
  skip_to(text, 1);
  return header;
}

/// False if the data ends first.
bool take_row(std::string_view& text, const PnmHeader& header, std::span<std::uint16_t> samples) {
  if (header.plain) {
    for (std::uint16_t& sample : samples) {
      const std::optional<int> value = take_number(text, header.bitmap ? 1 : 10);
      if (!value) return false;
      sample = header.bitmap ? *value == 0 : std::min(*value, header.white);
    }
    return true;
  }
  if (text.size() < header.row_bytes()) return false;
  const std::uint8_t* row = unsigned_data(text);
  for (std::size_t at = 0; at < samples.size(); ++at) {
    if (header.bitmap) {
      samples[at] = ~row[at / 8] >> (7 - at % 8) & 1;
    } else {
      const int value = header.white > 255 ? row[2 * at] << 8 | row[2 * at + 1] : row[at];
      samples[at] = std::min(value, header.white);
    }
  }
  text.remove_prefix(header.row_bytes());
  return true;
}

/// False if the data ends first.
bool skip_pixels(std::string_view& text, const PnmHeader& header) {
  if (header.plain) {
    do {
      skip_to(text, text.find_first_not_of("0123456789"));
      skip_spaces_and_comments(text);
    } while (!text.empty() && text.front() >= '0' && text.front() <= '9');
    return true;
  }
  if (text.size() / header.height < header.row_bytes()) return false;
  text.remove_prefix(header.row_bytes() * header.height);
  return true;
}

/// Returns how many rows there were.
int read_pnm_rows(std::string_view text, const PnmHeader& header, Image& image) {
  if (!header.plain && header.white == 255 && header.channels != 2) {
    const std::size_t rows = std::min<std::size_t>(text.size() / header.row_bytes(), header.height);
    std::copy_n(unsigned_data(text), rows * header.row_bytes(), image.row(0));
    return static_cast<int>(rows);
  }
  std::vector<std::uint16_t> samples(header.row_samples());
  int y = 0;
  for (; y < header.height && take_row(text, header, samples); ++y) {
    std::uint8_t* to = image.row(y);
    for (std::size_t at = 0; at < samples.size(); ++at) {
      const bool grey_before_alpha = header.channels == 2 && at % 2 == 0;
      to = std::fill_n(to, grey_before_alpha ? 3 : 1,
                       (samples[at] * 255 + header.white / 2) / header.white);
    }
  }
  return y;
}

int read_deep_grey(std::string_view text, const PnmHeader& header, Image& image) {
  const std::size_t width = header.width;
  std::vector<std::uint16_t> samples(width * header.height);
  int y = 0;
  while (y < header.height && take_row(text, header, {&samples[y * width], width})) ++y;
  image = narrow_grey(samples, header.width, header.height);
  blank_rows(image, y, header.height);
  return y;
}

}  // namespace

std::vector<std::uint64_t> list_pnm_pages(std::string_view bytes) {
  std::vector<std::uint64_t> pages;
  for (std::string_view rest = bytes; rest.starts_with('P');) {
    pages.push_back(bytes.size() - rest.size());
    check_page_count(std::ssize(pages));
    try {
      if (!skip_pixels(rest, take_header(rest))) break;
    } catch (const Error&) {
      break;  // Decoding that page says what is wrong with it.
    }
    skip_spaces_and_comments(rest);
  }
  return pages;
}

SalvagedPage decode_pnm(std::string_view bytes, const ImageOptions& options) {
  const PnmHeader header = take_header(bytes);
  check_pixel_count(header.width, header.height, options);
  const PixelFormat opaque = header.channels == 1 ? PixelFormat::grey : PixelFormat::rgb;
  Image image = blank_page(header.width, header.height,
                           header.channels % 2 == 0 ? PixelFormat::rgba : opaque);
  const bool deep_grey = header.channels == 1 && header.white == 65535;
  const int rows = (deep_grey ? read_deep_grey : read_pnm_rows)(bytes, header, image);
  if (rows == header.height) return {std::move(image)};
  return {std::move(image),
          concat("damaged PNM: the pixels end after ", rows, " of ", header.height, " rows")};
}

}  // namespace mortar::detail
