#pragma once

#include <optional>
#include <string_view>

namespace mortar::detail {

enum class FileKind { jpeg, jpeg2000, png, gif, webp, bmp, pnm, tiff, pdf };

/// The start of a JPEG 2000 codestream, which may be a file by itself.
constexpr std::string_view codestream_mark = "\xFF\x4F\xFF\x51";

/// "P1" to "P7", and then what only a header would go on with, since text can start that way too.
inline bool starts_as_pnm(std::string_view bytes) {
  if (bytes.size() < 3 || bytes[0] != 'P' || bytes[1] < '1' || bytes[1] > '7') return false;
  const std::size_t next = bytes.find_first_not_of(" \t\r\n", 2);
  if (next == 2 || next == bytes.npos) return false;
  if (bytes[1] == '7') return bytes.find("ENDHDR") != bytes.npos;
  // Either a comment, or the width and then a comment or the height.
  const std::size_t after_width =
      bytes.find_first_not_of(" \t\r\n", bytes.find_first_not_of("0123456789", next));
  return after_width != bytes.npos &&
         std::string_view("#0123456789").find(bytes[after_width]) != bytes.npos;
}

/// The format that a file's first bytes announce.
inline std::optional<FileKind> announced_kind(std::string_view bytes) {
  using namespace std::string_view_literals;
  const auto has = [&](std::size_t offset, std::string_view mark) {
    return bytes.size() >= offset && bytes.substr(offset).starts_with(mark);
  };
  if (has(0, "\xFF\xD8\xFF")) return FileKind::jpeg;
  if (has(0, "\0\0\0\x0CjP  "sv) || has(0, codestream_mark)) return FileKind::jpeg2000;
  if (has(0, "\x89PNG")) return FileKind::png;
  if (has(0, "GIF87a") || has(0, "GIF89a")) return FileKind::gif;
  if (has(0, "RIFF") && has(8, "WEBP")) return FileKind::webp;
  if (has(0, "BM") && has(15, "\0\0\0"sv)) return FileKind::bmp;
  if (starts_as_pnm(bytes)) return FileKind::pnm;
  for (const std::string_view mark : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (has(0, mark)) return FileKind::tiff;
  }
  if (has(0, "%PDF-")) return FileKind::pdf;
  return std::nullopt;
}

}  // namespace mortar::detail
