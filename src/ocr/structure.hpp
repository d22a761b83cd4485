#pragma once

#include <mortar/image.hpp>
#include <mortar/ocr/page.hpp>

namespace mortar::ocr {

/// Puts a page's lines in reading order, keeps their boxes within it, and finds its blocks.
void arrange(Page& page, ImageView image, bool columns);

}  // namespace mortar::ocr
