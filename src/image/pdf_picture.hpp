#pragma once

#include <string>

#include "image/document_state.hpp"

namespace mortar::detail {

/// A page of an image file as a PDF holds it. No pixel changes, and what the file has compressed is
/// taken over wherever PDF knows the method.
struct PdfPicture {
  struct Stream {
    /// Of its dictionary, in PDF's syntax.
    std::string entries;
    std::string data;
  };
  Stream pixels;
  /// Its transparency and its ICC profile, if they have data.
  Stream mask{};
  Stream profile{};
  /// As in EXIF.
  int orientation = 1;
  /// Of the page, in 72nds of an inch.
  double width = 0;
  double height = 0;
};

PdfPicture picture_of(const DocumentAccess::State& document, int index);

}  // namespace mortar::detail
