#include "image/pdf_streams.hpp"

#include "image/codecs.hpp"

namespace mortar::detail {
namespace {

std::string jpeg_damage(std::string_view data, const ImageOptions& options) {
  data.remove_prefix(std::min(data.find("\xFF\xD8"), data.size()));
  try {
    return decode_jpeg(data, options).damage;
  } catch (const Error& error) {
    // poppler takes the height from the PDF if the JPEG leaves it open.
    const bool lacks_height = std::string_view(error.what()).find("DNL") != std::string::npos;
    return error.code() == ErrorCode::invalid_data && !lacks_height ? error.what() : "";
  }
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
  const bool is_flate = filters.back().isNameAndEquals("/FlateDecode");
  if (!is_flate && !filters.back().isNameAndEquals("/DCTDecode")) return "";

  // Any other filters are wrapped around that one, as ASCII85 often is.
  filters.pop_back();
  PdfObject wrapped = PdfObject::newStream(stream.getOwningQPDF());
  wrapped.replaceStreamData(stream.getRawStreamData(), PdfObject::newArray(filters),
                            PdfObject::newNull());
  const std::optional<std::string> data = unpack(wrapped, allowance);
  empty_out(wrapped);
  allowance -= data ? data->size() : allowance;
  if (!data) return "";
  if (!is_flate) return jpeg_damage(*data, options);
  const char* damage = deflate_damage(*data, allowance);
  return damage != nullptr ? damage : "";
}

void check_packed_structure(std::string_view bytes) {
  QPDF scratch;
  scratch.setSuppressWarnings(true);
  scratch.emptyPDF();
  constexpr std::size_t one_stream = 64 << 20;
  std::size_t allowance = one_stream + 32 * bytes.size();
  const auto take_until = [&](std::string_view mark) {
    const std::string_view taken = bytes.substr(0, bytes.find(mark));
    bytes.remove_prefix(std::min(taken.size() + mark.size(), bytes.size()));
    return taken;
  };
  while (!bytes.empty()) {
    std::string_view dictionary = take_until("stream");
    std::string_view data = take_until("endstream");
    const std::size_t start = dictionary.rfind("obj");
    if (start == dictionary.npos) continue;
    dictionary.remove_prefix(start + 3);
    if (dictionary.find("/XRef") == dictionary.npos &&
        dictionary.find("/First") == dictionary.npos) {
      continue;
    }
    data.remove_prefix(std::min(data.find_first_not_of(" \r\n"), data.size()));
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
