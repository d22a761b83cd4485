#include <mortar/image.hpp>

#include "image/size.hpp"

namespace mortar {

Image::Image(int width, int height, PixelFormat format)
    : width_(width),
      height_(height),
      format_(format),
      pixels_(detail::checked_size(width, height, format, 0)) {}

}  // namespace mortar
