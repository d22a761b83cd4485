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

}  // namespace mortar::detail
