#pragma once

#include <functional>
#include <memory>

#include "image/pdf_survey.hpp"

// PDFium is loaded by its path when the first page is drawn. Linked by name, it would be shared
// with any other user in the process, such as pypdfium2, which takes no lock and shuts it down.
namespace mortar::detail {

/// The part of PDFium's C interface that is used. Each member is the function of that name.
struct Pdfium {
  using Handle = void*;
  struct FileAccess {
    unsigned long size;
    int (*read)(void* context, unsigned long offset, unsigned char* to, unsigned long count);
    void* context;
  };
  struct Pause {
    int version;
    int (*is_due)(Pause* self);
    void* context;
  };
  struct Matrix {
    float a, b, c, d, e, f;
  };
  struct Rectangle {
    float left, top, right, bottom;
  };
  enum : int { text_object = 1, path_object = 2, image_object = 3, form_object = 5 };
  enum : int { free_text_annotation = 3, stamp_annotation = 13, widget_annotation = 20 };
  enum : int { with_annotations = 0x01, red_first = 0x10 };
  enum : int { drawing_paused = 1, drawing_done = 2 };
  static constexpr int three_bytes_a_pixel = 2;
  static constexpr int invisible = 3;

#define MORTAR_PDFIUM_FUNCTIONS(X)                                                          \
  X(FPDF_InitLibrary, void())                                                               \
  X(FPDF_LoadCustomDocument, Handle(FileAccess*, const char*))                              \
  X(FPDF_CloseDocument, void(Handle))                                                       \
  X(FPDF_LoadPage, Handle(Handle, int))                                                     \
  X(FPDF_ClosePage, void(Handle))                                                           \
  X(FPDF_RenderPageBitmap_Start, int(Handle, Handle, int, int, int, int, int, int, Pause*)) \
  X(FPDF_RenderPage_Close, void(Handle))                                                    \
  X(FPDFBitmap_CreateEx, Handle(int, int, int, void*, int))                                 \
  X(FPDFBitmap_Destroy, void(Handle))                                                       \
  X(FPDFPage_SetMediaBox, void(Handle, float, float, float, float))                         \
  X(FPDFPage_SetCropBox, void(Handle, float, float, float, float))                          \
  X(FPDFPage_CountObjects, int(Handle))                                                     \
  X(FPDFPage_GetObject, Handle(Handle, int))                                                \
  X(FPDFPage_GetAnnotCount, int(Handle))                                                    \
  X(FPDFPage_GetAnnot, Handle(Handle, int))                                                 \
  X(FPDFPage_CloseAnnot, void(Handle))                                                      \
  X(FPDFAnnot_GetSubtype, int(Handle))                                                      \
  X(FPDFPageObj_GetType, int(Handle))                                                       \
  X(FPDFPageObj_GetMatrix, int(Handle, Matrix*))                                            \
  X(FPDFFormObj_CountObjects, int(Handle))                                                  \
  X(FPDFFormObj_GetObject, Handle(Handle, unsigned long))                                   \
  X(FPDFImageObj_GetBitmap, Handle(Handle))                                                 \
  X(FPDFPath_CountSegments, int(Handle))                                                    \
  X(FPDFTextObj_GetTextRenderMode, int(Handle))                                             \
  X(FPDFTextObj_SetTextRenderMode, int(Handle, int))                                        \
  X(FPDFText_LoadPage, Handle(Handle))                                                      \
  X(FPDFText_ClosePage, void(Handle))                                                       \
  X(FPDFText_CountChars, int(Handle))                                                       \
  X(FPDFText_GetUnicode, unsigned(Handle, int))                                             \
  X(FPDFText_GetTextObject, Handle(Handle, int))                                            \
  X(FPDFText_IsGenerated, int(Handle, int))                                                 \
  X(FPDFText_IsHyphen, int(Handle, int))                                                    \
  X(FPDFText_HasUnicodeMapError, int(Handle, int))                                          \
  X(FPDFText_GetFontSize, double(Handle, int))                                              \
  X(FPDFText_GetMatrix, int(Handle, int, Matrix*))                                          \
  X(FPDFText_GetCharOrigin, int(Handle, int, double*, double*))                             \
  X(FPDFText_GetLooseCharBox, int(Handle, int, Rectangle*))

#define MORTAR_PDFIUM_MEMBER(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  MORTAR_PDFIUM_FUNCTIONS(MORTAR_PDFIUM_MEMBER)
#undef MORTAR_PDFIUM_MEMBER

  using Owned = std::unique_ptr<void, void (*)(Handle)>;

  /// Visits what a page draws, within its forms too. `scale` is by how much these enlarge an area.
  void for_each_object(Handle page,
                       const std::function<void(Handle, int type, double scale)>& visit) const;
};

/// A PDF that is open in PDFium, which serves one thread of the process at a time.
class PdfiumFile {
 public:
  PdfiumFile(std::shared_ptr<const PdfSource> source, std::string password)
      : source_(std::move(source)), password_(std::move(password)) {}
  PdfiumFile(const PdfiumFile&) = delete;
  PdfiumFile& operator=(const PdfiumFile&) = delete;
  ~PdfiumFile();

  /// `use` has PDFium to itself, and a fork waits for it. It must take no other lock.
  void with_page(int index, const PdfFrame& frame,
                 const std::function<void(const Pdfium&, Pdfium::Handle)>& use);

 private:
  void open(const Pdfium& pdfium);

  std::shared_ptr<const PdfSource> source_;
  std::string password_;
  Pdfium::FileAccess access_{};
  Pdfium::Handle document_ = nullptr;
  void (*close_)(Pdfium::Handle) = nullptr;
  std::size_t bytes_read_ = 0;
  std::size_t reopen_at_ = 0;
};

}  // namespace mortar::detail
