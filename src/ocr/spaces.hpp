#pragma once

#include "ocr/ctc.hpp"
#include "ocr/ink.hpp"

namespace mortar::ocr {

/// Whether a space follows each glyph but the last. `gaps` lie between the glyphs, and `height` is
/// the line's, in columns.
std::vector<bool> find_spaces(std::span<const Glyph> glyphs, std::span<const Gap> gaps,
                              float height, float threshold);

}  // namespace mortar::ocr
