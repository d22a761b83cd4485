#include <mortar/image.hpp>

#include <utility>

#include "image/codecs.hpp"
#include "image/file_kind.hpp"
#include "image/pdf.hpp"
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
  } catch (const Error& error) {
    fail(error.code(), "cannot read ", name, ": ", error.what());
  }
}

Image only_page(const Document& document, const std::string& name) {
  if (document.page_count() > 1) {
    fail(ErrorCode::invalid_argument, name, " has ", document.page_count(),
         " pages; open it as a Document");
  }
  return document.page(0);
}

}  // namespace

struct Document::State {
  State(const std::filesystem::path& path, std::string content, const ImageOptions& options)
      : name(path.empty() ? "the image" : to_utf8(path)),
        bytes(std::move(content)),
        options(options) {
    if (options.max_pixels < 1) {
      fail(ErrorCode::invalid_argument, "max_pixels must be positive, got ", options.max_pixels);
    }
    if (options.pdf_dpi < 10 || options.pdf_dpi > 1200) {
      fail(ErrorCode::invalid_argument, "pdf_dpi must be 10 to 1200, got ", options.pdf_dpi);
    }
    naming(name, [&] { list_pages(path); });
  }

  void list_pages(const std::filesystem::path& path) {
    kind = kind_of(bytes);
    if (kind == FileKind::tiff) offsets = list_tiff_pages(bytes);
    if (kind == FileKind::pnm) offsets = list_pnm_pages(bytes);
    if (kind == FileKind::pdf) pdf = open_pdf(path, std::exchange(bytes, {}));
    page_count = static_cast<int>(kind == FileKind::pdf ? pdf.pages.size() : offsets.size());
  }

  SalvagedPage decode(int index) const {
    switch (kind) {
      case FileKind::jpeg: return decode_jpeg(bytes, options);
      case FileKind::jpeg2000: return decode_jpeg2000(bytes, options);
      case FileKind::png: return decode_png(bytes, options);
      case FileKind::gif: return decode_gif(bytes, options);
      case FileKind::webp: return decode_webp(bytes, options);
      case FileKind::bmp: return decode_bmp(bytes, options);
      case FileKind::pnm:
        return decode_pnm(std::string_view(bytes).substr(offsets[index]), options);
      case FileKind::tiff: return decode_tiff(bytes, offsets[index], options);
      case FileKind::pdf: break;
    }
    return render_pdf_page(pdf, pdf.pages[index], options);
  }

  std::string name;
  std::string bytes;
  ImageOptions options;
  FileKind kind{};
  int page_count = 1;
  /// Where each page is in `bytes`.
  std::vector<std::uint64_t> offsets{0};
  Pdf pdf;
};

Document::Document(const std::filesystem::path& path, const ImageOptions& options)
    : state_(std::make_shared<State>(path, read_file(path, "image", max_file_size), options)) {}

Document::Document(std::span<const std::byte> bytes, const ImageOptions& options) {
  if (bytes.size() > max_file_size) {
    fail(ErrorCode::limit_exceeded, "the image is larger than the limit of ", max_file_size,
         " bytes");
  }
  std::string copy(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  state_ = std::make_shared<State>(std::filesystem::path(), std::move(copy), options);
}

int Document::page_count() const noexcept { return state_->page_count; }

Image Document::page(int index) const {
  SalvagedPage page = salvage_page(index);
  if (!page.damage.empty()) fail(ErrorCode::invalid_data, page.damage);
  return std::move(page.image);
}

SalvagedPage Document::salvage_page(int index) const {
  const State& state = *state_;
  if (index < 0 || index >= state.page_count) {
    fail(ErrorCode::invalid_argument, state.name, " has ", state.page_count,
         " pages, so there is none at index ", index);
  }
  const std::string name =
      state.page_count == 1 ? state.name : concat("page ", index + 1, " of ", state.name);
  return naming(name, [&] {
    SalvagedPage page = state.decode(index);
    if (page.damage.empty()) return page;
    if (is_one_colour(page.image)) fail(ErrorCode::invalid_data, page.damage);
    page.damage = concat("cannot read all of ", name, ": ", page.damage);
    return page;
  });
}

Image load_image(const std::filesystem::path& path, const ImageOptions& options) {
  return only_page(Document(path, options), to_utf8(path));
}

Image decode_image(std::span<const std::byte> bytes, const ImageOptions& options) {
  return only_page(Document(bytes, options), "the image");
}

}  // namespace mortar
