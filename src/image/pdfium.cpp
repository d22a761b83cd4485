#include "image/pdfium.hpp"

#if !defined(_WIN32)
#include <pthread.h>
#endif

#include <algorithm>
#include <cmath>
#include <mutex>
#include <optional>

#include "runtime/shared_library.hpp"

namespace mortar::detail {
namespace {

std::mutex pdfium_mutex;
#if !defined(_WIN32)
void lock_pdfium() { pdfium_mutex.lock(); }
void unlock_pdfium() { pdfium_mutex.unlock(); }
[[maybe_unused]] const int held_across_fork =
    pthread_atfork(lock_pdfium, unlock_pdfium, unlock_pdfium);
#endif

/// Call it with the mutex held. The library stays for the life of the process.
const Pdfium& load_pdfium() {
  static constinit std::optional<Pdfium> loaded;
  if (loaded) return *loaded;
  const std::string file = library_file_name("mortar_pdfium");
  const std::vector<SearchFolder> folders = bundled_folders();
  const auto folder = std::ranges::find_if(folders, [&](const SearchFolder& candidate) {
    std::error_code absent;
    return std::filesystem::exists(candidate.path / file, absent);
  });
  if (folder == folders.end()) {
    fail(ErrorCode::unsupported, "PDF files need ", file,
         ", which comes with Mortar; put it beside Mortar's libraries or the program");
  }
  const SharedLibrary library(folder->path / file);
  if (!library) fail(ErrorCode::unsupported, "cannot load ", file, ": ", library.problem());
  const auto find = [&]<class Function>(Function*& function, const char* name) {
    function = library.find<Function>(name);
    if (function == nullptr) fail(ErrorCode::unsupported, file, " lacks the function ", name);
  };
  Pdfium pdfium;
#define MORTAR_PDFIUM_FIND(name, ...) find(pdfium.name, #name);
  MORTAR_PDFIUM_FUNCTIONS(MORTAR_PDFIUM_FIND)
#undef MORTAR_PDFIUM_FIND
  pdfium.FPDF_InitLibrary();
  return loaded.emplace(pdfium);
}

}  // namespace

void Pdfium::for_each_object(Handle page,
                             const std::function<void(Handle, int, double)>& visit) const {
  std::vector<std::pair<Handle, double>> waiting;
  for (int index = FPDFPage_CountObjects(page) - 1; index >= 0; --index) {
    waiting.emplace_back(FPDFPage_GetObject(page, index), 1);
  }
  while (!waiting.empty()) {
    auto [object, scale] = waiting.back();
    waiting.pop_back();
    Matrix matrix{1, 0, 0, 1, 0, 0};
    FPDFPageObj_GetMatrix(object, &matrix);
    scale *= std::abs(matrix.a * matrix.d - matrix.b * matrix.c);
    const int type = FPDFPageObj_GetType(object);
    visit(object, type, scale);
    if (type != form_object) continue;
    for (int index = FPDFFormObj_CountObjects(object) - 1; index >= 0; --index) {
      waiting.emplace_back(FPDFFormObj_GetObject(object, index), scale);
    }
  }
}

PdfiumFile::~PdfiumFile() {
  if (document_ == nullptr) return;
  const std::lock_guard lock(pdfium_mutex);
  close_(document_);
}

void PdfiumFile::open(const Pdfium& pdfium) {
  close_ = pdfium.FPDF_CloseDocument;
  if (document_ != nullptr) close_(document_);
  const auto read = [](void* self, unsigned long offset, unsigned char* to, unsigned long count) {
    auto* file = static_cast<PdfiumFile*>(self);
    file->bytes_read_ += count;
    return file->source_->copy(reinterpret_cast<char*>(to), count, offset) == count ? 1 : 0;
  };
  access_ = {static_cast<unsigned long>(source_->size()), read, this};
  document_ = pdfium.FPDF_LoadCustomDocument(&access_, password_.c_str());
  if (document_ == nullptr) fail(ErrorCode::invalid_data, "damaged PDF: its pages cannot be found");
  bytes_read_ = 0;
}

void PdfiumFile::with_page(int index, const PdfFrame& frame,
                           const std::function<void(const Pdfium&, Pdfium::Handle)>& use) {
  const std::lock_guard lock(pdfium_mutex);
  const Pdfium& pdfium = load_pdfium();
  // PDFium keeps all that it has read until the file is closed.
  const bool is_new = document_ == nullptr || bytes_read_ > reopen_at_;
  if (is_new) open(pdfium);
  const Pdfium::Owned loaded(pdfium.FPDF_LoadPage(document_, index), pdfium.FPDF_ClosePage);
  if (!loaded) fail(ErrorCode::invalid_data, "damaged PDF: the page cannot be drawn");
  // What one page takes may serve them all, as fonts do.
  if (is_new) reopen_at_ = 2 * bytes_read_ + (8 << 20);
  for (const auto set_box : {pdfium.FPDFPage_SetMediaBox, pdfium.FPDFPage_SetCropBox}) {
    set_box(loaded.get(), frame.left, frame.bottom, frame.right, frame.top);
  }
  use(pdfium, loaded.get());
}

}  // namespace mortar::detail
