#include <mortar/image.hpp>

#include <utility>

#include "image/codecs.hpp"
#include "image/document_state.hpp"
#include "image/errors.hpp"
#include "image/pixels.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar {
namespace {

using namespace detail;

constexpr std::size_t max_file_size = std::size_t{1} << 30;

FileKind kind_of(std::string_view bytes) {
  if (const std::optional<FileKind> kind = announced_kind(bytes)) return *kind;
  if (bytes.substr(0, 1024).find("%PDF-") != std::string_view::npos) return FileKind::pdf;

  if (bytes.empty()) fail(ErrorCode::invalid_data, "the file is empty");
  constexpr std::string_view known = "JPEG, JPEG 2000, PNG, GIF, WebP, BMP, PNM, TIFF or PDF";
  if (bytes.substr(0, 8).ends_with("ftyp")) {
    fail(ErrorCode::unsupported, "HEIC, AVIF and video are not supported; convert it to ", known);
  }
  fail(ErrorCode::invalid_data, "not a ", known, " file");
}

/// Puts the file's name before any error.
template <class Action>
auto naming(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (const PasswordNeeded& error) {
    throw PasswordNeeded(concat("cannot read ", name, ": ", error.what()));
  } catch (const Error& error) {
    fail(error.code(), "cannot read ", name, ": ", error.what());
  }
}

ImageOptions checked(const ImageOptions& options) {
  if (options.max_pixels < 1) {
    fail(ErrorCode::invalid_argument, "max_pixels must be positive, got ", options.max_pixels);
  }
  if (options.pdf_dpi < 10 || options.pdf_dpi > 1200) {
    fail(ErrorCode::invalid_argument, "pdf_dpi must be 10 to 1200, got ", options.pdf_dpi);
  }
  return options;
}

/// Null unless the path is of a PDF that can be read piece by piece.
std::shared_ptr<const PdfSource> open_pdf_file(const std::filesystem::path& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return nullptr;
  auto source = std::make_shared<PdfSource>(path);
  return source->size() <= max_file_size && source->part(0, 5) == "%PDF-" ? source : nullptr;
}

Image only_page(const Document& document, const std::string& name) {
  if (document.page_count() > 1) {
    fail(ErrorCode::invalid_argument, name, " has ", document.page_count(),
         " pages where one image is expected; in a program, a Document reads each");
  }
  return document.page(0);
}

}  // namespace

Document::State::State(const std::filesystem::path& path, const ImageOptions& options,
                       const std::string& password)
    : name(to_utf8(path)), options(checked(options)) {
  const std::shared_ptr<const PdfSource> source = open_pdf_file(path);
  if (!source) bytes = read_file(path, "image", max_file_size);
  std::error_code unknown;
  this->path = std::filesystem::absolute(path, unknown);
  naming(name, [&] { list_pages(source, password); });
}

Document::State::State(std::string content, const ImageOptions& options,
                       const std::string& password)
    : name("the image"), bytes(std::move(content)), options(checked(options)) {
  naming(name, [&] { list_pages(nullptr, password); });
}

void Document::State::list_pages(std::shared_ptr<const PdfSource> source,
                                 const std::string& password) {
  if (!source) kind = kind_of(bytes);
  if (kind == FileKind::tiff) offsets = list_tiff_pages(bytes);
  if (kind == FileKind::pnm) offsets = list_pnm_pages(bytes);
  if (kind == FileKind::pdf) {
    if (!source) source = std::make_shared<PdfSource>(std::exchange(bytes, {}));
    pdf = open_pdf(std::move(source), password);
  }
  page_count = static_cast<int>(kind == FileKind::pdf ? pdf.pages.size() : offsets.size());
}

SalvagedPage Document::State::decode(int index, OwnText text) const {
  switch (kind) {
    case FileKind::jpeg: return decode_jpeg(bytes, options);
    case FileKind::jpeg2000: return decode_jpeg2000(bytes, options);
    case FileKind::png: return decode_png(bytes, options);
    case FileKind::gif: return decode_gif(bytes, options);
    case FileKind::webp: return decode_webp(bytes, options);
    case FileKind::bmp: return decode_bmp(bytes, options);
    case FileKind::pnm: return decode_pnm(std::string_view(bytes).substr(offsets[index]), options);
    case FileKind::tiff: return decode_tiff(bytes, offsets[index], options);
    case FileKind::pdf: break;
  }
  return render_pdf_page(pdf, pdf.pages[index], options, text);
}

void Document::State::check_index(int index) const {
  if (index >= 0 && index < page_count) return;
  fail(ErrorCode::invalid_argument, name, " has ", page_count, " pages, so there is none at index ",
       index);
}

SalvagedPage Document::State::salvage(int index, OwnText text) const {
  check_index(index);
  const std::string page_name = page_count == 1 ? name : concat("page ", index + 1, " of ", name);
  return naming(page_name, [&] {
    SalvagedPage page = decode(index, text);
    if (page.damage.empty() || text == OwnText::left_out) return page;
    if (is_one_colour(page.image)) fail(ErrorCode::invalid_data, page.damage);
    page.damage = concat("cannot read all of ", page_name, ": ", page.damage);
    return page;
  });
}

Document::Document(const std::filesystem::path& path, const ImageOptions& options,
                   const std::string& password)
    : state_(std::make_shared<State>(path, options, password)) {}

Document::Document(std::span<const std::byte> bytes, const ImageOptions& options,
                   const std::string& password) {
  if (bytes.size() > max_file_size) {
    fail(ErrorCode::limit_exceeded, "the image is larger than the limit of ", max_file_size,
         " bytes");
  }
  std::string copy(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  state_ = std::make_shared<State>(std::move(copy), options, password);
}

int Document::page_count() const noexcept { return state_->page_count; }

Image Document::page(int index) const {
  SalvagedPage page = salvage_page(index);
  if (!page.damage.empty()) fail(ErrorCode::invalid_data, page.damage);
  return std::move(page.image);
}

SalvagedPage Document::salvage_page(int index) const { return state_->salvage(index); }

Image load_image(const std::filesystem::path& path, const ImageOptions& options) {
  return only_page(Document(path, options), to_utf8(path));
}

Image decode_image(std::span<const std::byte> bytes, const ImageOptions& options) {
  return only_page(Document(bytes, options), "the image");
}

}  // namespace mortar
