#include "image/tiff_file.hpp"

#include <algorithm>
#include <cstdio>
#include <memory>

#include "image/codecs.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

bool is_big_tiff(std::string_view bytes) { return bytes[2] == '+' || bytes[3] == '+'; }

/// The file's header with another first page. TIFFSetSubDirectory would walk all pages each time.
std::string header_leading_to(std::uint64_t directory, std::string_view bytes) {
  const int size = is_big_tiff(bytes) ? 8 : 4;
  std::string header(bytes.substr(0, size));
  for (int index = 0; index < size; ++index) {
    header += static_cast<char>(directory >> 8 * (bytes[0] == 'I' ? index : size - 1 - index));
  }
  return header;
}

}  // namespace

TiffFile::TiffFile(std::string_view bytes, std::uint64_t directory)
    : bytes_(bytes), header_(directory != 0 ? header_leading_to(directory, bytes) : "") {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), tmsize_t{1} << 30);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  // Without "c", libtiff divides each page that it passes into up to a million strips.
  const char* mode = directory != 0 ? "rm" : "rmc";
  tiff_ = TIFFClientOpenExt(
      "TIFF", mode, this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, seek,
      [](thandle_t) { return 0; },
      [](thandle_t file) -> toff_t { return static_cast<TiffFile*>(file)->bytes_.size(); }, nullptr,
      nullptr, options.get());
  if (tiff_ == nullptr) {
    fail(ErrorCode::invalid_data, "damaged TIFF: ",
         cut_ || complaint_[0] == 0 ? "the file ends before the page's description" : complaint_);
  }
  // A tag that libtiff could do without has cost no pixel.
  complaint_[0] = 0;
}

bool TiffFile::may_have_more_pages() const {
  if (TIFFLastDirectory(tiff_) == 0) return true;
  // libtiff takes a link that is cut off for the end of the list.
  const bool big = is_big_tiff(bytes_);
  const std::uint64_t start = TIFFCurrentDirOffset(tiff_);
  const int size = big ? 8 : 2;
  std::uint64_t entries = 0;
  for (int index = 0; index < size; ++index) {
    entries =
        entries << 8 | unsigned_data(bytes_)[start + (bytes_[0] == 'I' ? size - 1 - index : index)];
  }
  return start + size + (big ? 20 * entries + 8 : 12 * entries + 4) > bytes_.size();
}

void TiffFile::check_blocks() {
  const bool tiled = TIFFIsTiled(tiff_) != 0;
  const auto* offsets = field<std::uint64_t*>(TIFFTAG_STRIPOFFSETS, nullptr);
  auto* sizes = field<std::uint64_t*>(TIFFTAG_STRIPBYTECOUNTS, nullptr);
  if (offsets == nullptr || sizes == nullptr) return;
  const std::uint32_t count = tiled ? TIFFNumberOfTiles(tiff_) : TIFFNumberOfStrips(tiff_);
  const int compression = field<std::uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  const bool has_checksum =
      (compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE) &&
      field<std::uint16_t>(TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) == FILLORDER_MSB2LSB;
  std::size_t allowance = 512 << 20;
  for (std::uint32_t block = 0; block < count; ++block) {
    // This is zero, too, for a block that the lists do not reach to.
    if (TIFFGetStrileByteCount(tiff_, block) == 0) continue;
    const std::uint64_t left =
        bytes_.size() - std::min<std::uint64_t>(offsets[block], bytes_.size());
    if (sizes[block] > left) {
      sizes[block] = left;
      cut_ = true;
    } else if (has_checksum && allowance > 0) {
      const char* damage = deflate_damage(bytes_.substr(offsets[block], sizes[block]), allowance);
      if (damage != nullptr) note_failure(damage);
    }
  }
}

void TiffFile::note_failure(const char* reason) {
  if (complaint_[0] == 0) std::snprintf(complaint_, sizeof complaint_, "%s", reason);
}

std::string TiffFile::damage() const {
  if (complaint_[0] == 0) return "";
  return concat("damaged TIFF: ", cut_ ? cut_short : complaint_);
}

int TiffFile::on_error(TIFF* /*tiff*/, void* file, const char* /*module*/, const char* format,
                       va_list arguments) {
  auto& complaint = static_cast<TiffFile*>(file)->complaint_;
  if (complaint[0] == 0) std::vsnprintf(complaint, sizeof complaint, format, arguments);
  return 1;
}

int TiffFile::on_warning(TIFF* tiff, void* file, const char* module, const char* format,
                         va_list arguments) {
  // These decoders only warn of bad data. The others' warnings are of dated but whole files.
  const std::string_view name = module != nullptr ? module : "";
  const bool is_damage =
      name.starts_with("Fax") || name.starts_with("PackBits") || name == "JPEGLib";
  return is_damage ? on_error(tiff, file, module, format, arguments) : 1;
}

tmsize_t TiffFile::read(thandle_t file, void* to, tmsize_t size) {
  auto* self = static_cast<TiffFile*>(file);
  std::size_t count = 0;
  if (self->position_ < self->bytes_.size()) {
    count = self->bytes_.copy(static_cast<char*>(to), size, self->position_);
  }
  if (self->position_ < self->header_.size()) {
    self->header_.copy(static_cast<char*>(to), count, self->position_);
  }
  self->position_ += count;
  self->cut_ |= static_cast<tmsize_t>(count) < size;
  return static_cast<tmsize_t>(count);
}

toff_t TiffFile::seek(thandle_t file, toff_t offset, int origin) {
  auto* self = static_cast<TiffFile*>(file);
  if (origin == SEEK_CUR) offset += self->position_;
  if (origin == SEEK_END) offset += self->bytes_.size();
  return self->position_ = offset;
}

}  // namespace mortar::detail
