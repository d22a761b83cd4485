#pragma once

#include <tiffio.h>

#include <cstdio>
#include <memory>
#include <string>

#include "image/pixels.hpp"
#include "support/text.hpp"

namespace mortar::detail {

/// The file's header with another first page. TIFFSetSubDirectory would walk all pages each time.
inline std::string header_leading_to(std::uint64_t directory, std::string_view bytes) {
  const bool is_big_tiff = bytes[2] == '+' || bytes[3] == '+';
  const int size = is_big_tiff ? 8 : 4;
  std::string header(bytes.substr(0, size));
  for (int index = 0; index < size; ++index) {
    header += static_cast<char>(directory >> 8 * (bytes[0] == 'I' ? index : size - 1 - index));
  }
  return header;
}

/// A TIFF in memory, whose errors are kept rather than printed.
class TiffFile {
 public:
  /// Opens it at the page whose directory has this offset, or with 0, to list its pages.
  TiffFile(std::string_view bytes, std::uint64_t directory)
      : bytes_(bytes), header_(directory != 0 ? header_leading_to(directory, bytes) : "") {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), tmsize_t{1} << 30);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_error, this);
    // Without "c", libtiff divides each page that it passes into up to a million strips.
    const char* mode = directory != 0 ? "rm" : "rmc";
    tiff_ = TIFFClientOpenExt(
        "TIFF", mode, this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, seek,
        [](thandle_t) { return 0; },
        [](thandle_t file) -> toff_t { return static_cast<TiffFile*>(file)->bytes_.size(); },
        nullptr, nullptr, options.get());
    require(tiff_ != nullptr);
  }
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() { TIFFClose(tiff_); }

  TIFF* get() const { return tiff_; }

  void require(bool succeeded) const {
    if (!succeeded) fail(ErrorCode::invalid_data, "damaged TIFF: ", message_);
  }

  /// libtiff decodes on past damage. A fax with a few bad rows is still worth reading, but not data
  /// that ends early or that leaves nothing.
  template <class Decode>
  Image decode_checked(Decode decode) const {
    complained_ = false;
    Image image = decode();
    const std::string_view message = message_;
    const bool ends_early = message.find("Premature EOF") != message.npos ||
                            message.find("remature end") != message.npos;
    require(!complained_ || !(ends_early || is_one_colour(image)));
    return image;
  }

  template <class T>
  T field(std::uint32_t tag, T absent) const {
    TIFFGetField(tiff_, tag, &absent);
    return absent;
  }

 private:
  static int keep_error(TIFF*, void* file, const char*, const char* format, va_list arguments) {
    auto* self = static_cast<TiffFile*>(file);
    std::vsnprintf(self->message_, sizeof self->message_, format, arguments);
    self->complained_ = true;
    return 1;
  }

  static tmsize_t read(thandle_t file, void* to, tmsize_t size) {
    auto* self = static_cast<TiffFile*>(file);
    if (self->position_ >= self->bytes_.size()) return 0;
    const std::size_t count = self->bytes_.copy(static_cast<char*>(to), size, self->position_);
    if (self->position_ < self->header_.size()) {
      self->header_.copy(static_cast<char*>(to), count, self->position_);
    }
    self->position_ += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t seek(thandle_t file, toff_t offset, int origin) {
    auto* self = static_cast<TiffFile*>(file);
    if (origin == SEEK_CUR) offset += self->position_;
    if (origin == SEEK_END) offset += self->bytes_.size();
    return self->position_ = offset;
  }

  std::string_view bytes_;
  /// Read in place of the first bytes.
  std::string header_;
  toff_t position_ = 0;
  TIFF* tiff_ = nullptr;
  mutable bool complained_ = false;
  char message_[200] = "the file is cut short";
};

}  // namespace mortar::detail
