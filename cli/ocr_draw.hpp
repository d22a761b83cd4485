#pragma once

#include <memory>

#include <mortar/image.hpp>
#include <mortar/ocr/page.hpp>

namespace mortar::cli {

/// Makes pictures of results with the system's fonts. Use it from one thread at a time.
class Painter {
 public:
  Painter();
  ~Painter();

  /// The image with each line's box, and beside it the text that was read, in the same places.
  Image draw(ImageView image, const ocr::Page& page);

 private:
  class Fonts;
  std::unique_ptr<Fonts> fonts_;
};

}  // namespace mortar::cli
