#pragma once

#include <tiffio.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace mortar::detail {

/// A TIFF in memory, whose errors are kept rather than printed.
class TiffFile {
 public:
  /// Opens it at the page whose directory has this offset, or with 0, to list its pages.
  TiffFile(std::string_view bytes, std::uint64_t directory);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() { TIFFClose(tiff_); }

  TIFF* get() const { return tiff_; }

  template <class T>
  T field(std::uint32_t tag, T absent) const {
    TIFFGetField(tiff_, tag, &absent);
    return absent;
  }

  bool may_have_more_pages() const;

  /// Checks any checksum of each strip or tile, and ends it where the file ends, since libtiff
  /// would refuse the whole of a cut one.
  void check_blocks();

  /// For a call that failed, since not every failure comes with a message.
  void note_failure(const char* reason = "pixels cannot be decoded");
  /// The first thing that has gone wrong since the file was opened, or nothing.
  std::string damage() const;

 private:
  static int on_error(TIFF* tiff, void* file, const char* module, const char* format,
                      va_list arguments);
  static int on_warning(TIFF* tiff, void* file, const char* module, const char* format,
                        va_list arguments);
  static tmsize_t read(thandle_t file, void* to, tmsize_t size);
  static toff_t seek(thandle_t file, toff_t offset, int origin);

  std::string_view bytes_;
  /// Read in place of the first bytes.
  std::string header_;
  toff_t position_ = 0;
  TIFF* tiff_ = nullptr;
  /// Something was looked for past the end of the file.
  bool cut_ = false;
  char complaint_[200]{};
};

}  // namespace mortar::detail
