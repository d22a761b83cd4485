#include "image/pdf_streams.hpp"

#include <algorithm>

#include "image/codecs.hpp"
#include "image/errors.hpp"
#include "image/fax.hpp"

namespace mortar::detail {
namespace {

std::string jpeg_damage(std::string_view data, const ImageOptions& options) {
  data.remove_prefix(std::min(data.find("\xFF\xD8"), data.size()));
  try {
    return decode_jpeg(data, options).damage;
  } catch (const JpegWithoutSize&) {
    return "";  // PDFium takes the height from the PDF if the JPEG leaves it open.
  } catch (const Error& error) {
    return error.code() == ErrorCode::invalid_data ? error.what() : "";
  }
}

std::string jpeg2000_damage(std::string_view data, const ImageOptions& options) {
  try {
    return decode_jpeg2000(data, options).damage;
  } catch (const Error& error) {
    return error.code() == ErrorCode::invalid_data ? error.what() : "";
  }
}

std::string fax_damage(std::string_view data, const PdfObject& stream,
                       const ImageOptions& options) {
  const std::vector<PdfObject> all = items_of(entry(stream, "/DecodeParms"));
  const PdfObject settings = all.empty() ? PdfObject::newNull() : all.back();
  const double coding = number_or(entry(settings, "/K"), 0);
  const double width = number_or(entry(settings, "/Columns"), 1728);
  const double height = number_or(entry(stream, "/Height"), 0);
  // libtiff knows only rows that follow each other at once, or that start with a mark.
  const bool is_known = coding < 0 ? entry(settings, "/EncodedByteAlign").unparse() != "true"
                                   : data.size() > 1 && data[0] == 0 && (data[1] & 0xE0) == 0;
  if (!is_known) {
    const bool has_gap = data.find_first_not_of('\0', data.find(std::string(8, '\0'))) != data.npos;
    return has_gap ? "its data has a gap" : "";
  }
  if (width < 1 || height < 1 || width * height > std::min<double>(options.max_pixels, 1 << 30)) {
    return "";
  }
  return fax_damage_in(data, static_cast<int>(width), static_cast<int>(height),
                       static_cast<int>(std::clamp(coding, -1.0, 1.0)));
}

/// Nothing if that is more than `limit` bytes.
std::optional<std::string> unpack_loose(QPDF& scratch, std::string_view dictionary,
                                        std::string_view data, std::size_t limit) try {
  const PdfObject entries = PdfObject::parse(&scratch, std::string(dictionary));
  PdfObject stream = PdfObject::newStream(&scratch);
  stream.replaceStreamData(std::string(data), entry(entries, "/Filter"),
                           entry(entries, "/DecodeParms"));
  std::optional<std::string> text = unpack(stream, limit);
  empty_out(stream);
  return text;
} catch (const std::runtime_error&) {
  return "";  // Damage is found later.
}

}  // namespace

std::string stream_damage(PdfObject stream, const ImageOptions& options, std::size_t& allowance) {
  std::vector<PdfObject> filters = items_of(entry(stream, "/Filter"));
  if (filters.empty() || allowance == 0) return "";
  const std::string filter = filters.back().isName() ? filters.back().getName() : "";
  constexpr std::string_view checked[] = {"/FlateDecode", "/DCTDecode", "/JPXDecode",
                                          "/CCITTFaxDecode"};
  constexpr std::string_view others[] = {"/ASCII85Decode",
                                         "/ASCIIHexDecode",
                                         "/LZWDecode",
                                         "/RunLengthDecode",
                                         "/JBIG2Decode",
                                         "/Crypt",
                                         "/A85",
                                         "/AHx",
                                         "/LZW",
                                         "/RL",
                                         "/Fl",
                                         "/DCT",
                                         "/CCF"};
  if (std::ranges::count(checked, filter) == 0) {
    return std::ranges::count(others, filter) == 0 ? "its compression is unknown" : "";
  }

  // Any other filters are wrapped around that one, as ASCII85 often is.
  filters.pop_back();
  PdfObject wrapped = PdfObject::newStream(stream.getOwningQPDF());
  wrapped.replaceStreamData(stream.getRawStreamData(), PdfObject::newArray(filters),
                            PdfObject::newNull());
  const std::optional<std::string> data = unpack(wrapped, allowance);
  empty_out(wrapped);
  allowance -= data ? data->size() : allowance;
  if (!data) return "";
  if (filter == "/DCTDecode") return jpeg_damage(*data, options);
  if (filter == "/JPXDecode") return jpeg2000_damage(*data, options);
  if (filter == "/CCITTFaxDecode") return fax_damage(*data, stream, options);
  const char* damage = deflate_damage(*data, allowance);
  return damage != nullptr ? damage : "";
}

void check_packed_structure(const PdfSource& source) {
  QPDF scratch;
  scratch.setSuppressWarnings(true);
  scratch.emptyPDF();
  constexpr std::size_t one_stream = 64 << 20;
  std::size_t allowance = one_stream + 32 * source.size();
  for (std::size_t at = 0; at < source.size();) {
    const std::size_t mark = source.find("stream", at);
    const std::size_t end = source.find("endstream", mark + 6);
    const std::size_t from = std::max(at, mark - std::min<std::size_t>(mark, 1 << 20));
    const std::string before = source.part(from, mark - from);
    at = end + 9;
    std::string_view dictionary = before;
    const std::size_t start = dictionary.rfind("obj");
    if (start == dictionary.npos) continue;
    dictionary.remove_prefix(start + 3);
    if (dictionary.find("/XRef") == dictionary.npos &&
        dictionary.find("/First") == dictionary.npos) {
      continue;
    }
    std::string data = source.part(mark + 6, end - std::min(end, mark + 6));
    data.erase(0, data.find_first_not_of(" \r\n"));
    const std::size_t limit = std::min(allowance, one_stream);
    const std::optional<std::string> text = unpack_loose(scratch, dictionary, data, limit);
    if (!text) {
      fail(ErrorCode::limit_exceeded,
           "a part of the PDF's structure unpacks to more than the limit of ", limit, " bytes");
    }
    allowance -= text->size();
  }
}

}  // namespace mortar::detail
