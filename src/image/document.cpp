#include <mortar/image.hpp>

#include "image/codecs.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar {
namespace {

using namespace detail;
using namespace std::string_view_literals;

constexpr std::size_t max_file_size = std::size_t{1} << 30;

enum class Kind { jpeg, png, webp, bmp, tiff, pdf };

Kind kind_of(std::string_view bytes) {
  const auto has = [&](std::size_t offset, std::string_view mark) {
    return bytes.size() >= offset && bytes.substr(offset).starts_with(mark);
  };
  if (has(0, "\xFF\xD8\xFF")) return Kind::jpeg;
  if (has(0, "\x89PNG")) return Kind::png;
  if (has(0, "RIFF") && has(8, "WEBP")) return Kind::webp;
  if (has(0, "BM") && has(15, "\0\0\0"sv)) return Kind::bmp;
  for (const std::string_view mark : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (has(0, mark)) return Kind::tiff;
  }
  if (bytes.substr(0, 1024).find("%PDF-") != std::string_view::npos) return Kind::pdf;

  if (bytes.empty()) fail(ErrorCode::invalid_data, "the file is empty");
  constexpr std::string_view known = "JPEG, PNG, WebP, BMP, TIFF or PDF";
  if (has(0, "GIF8")) fail(ErrorCode::unsupported, "GIF is not supported; convert it to ", known);
  if (has(4, "ftyp")) {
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
    if (kind == Kind::tiff) {
      tiff_pages = list_tiff_pages(bytes);
      page_count = static_cast<int>(tiff_pages.size());
    } else if (kind == Kind::pdf) {
      // poppler reads only what a page needs from a file, but all of a pipe.
      std::error_code error;
      if (std::filesystem::is_regular_file(path, error)) {
        pdf.path = std::filesystem::canonical(path, error);
      }
      if (!pdf.path.empty()) std::string().swap(bytes);
      pdf.bytes = bytes;
      page_count = count_pdf_pages(pdf);
    }
  }

  Image decode(int index) const {
    switch (kind) {
      case Kind::jpeg: return decode_jpeg(bytes, options);
      case Kind::png: return decode_png(bytes, options);
      case Kind::webp: return decode_webp(bytes, options);
      case Kind::bmp: return decode_bmp(bytes, options);
      case Kind::tiff: return decode_tiff(bytes, tiff_pages[index], options);
      case Kind::pdf: break;
    }
    return render_pdf_page(pdf, index, options);
  }

  std::string name;
  std::string bytes;
  ImageOptions options;
  Kind kind{};
  int page_count = 1;
  std::vector<std::uint64_t> tiff_pages;
  PdfSource pdf;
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
  const State& state = *state_;
  if (index < 0 || index >= state.page_count) {
    fail(ErrorCode::invalid_argument, state.name, " has ", state.page_count,
         " pages, so there is none at index ", index);
  }
  const std::string name =
      state.page_count == 1 ? state.name : concat("page ", index + 1, " of ", state.name);
  return naming(name, [&] { return state.decode(index); });
}

Image load_image(const std::filesystem::path& path, const ImageOptions& options) {
  return only_page(Document(path, options), to_utf8(path));
}

Image decode_image(std::span<const std::byte> bytes, const ImageOptions& options) {
  return only_page(Document(bytes, options), "the image");
}

}  // namespace mortar
