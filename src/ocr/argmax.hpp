#pragma once

#include <span>

namespace mortar::ocr {

/// The index of the first largest value. There must be at least one.
int argmax(std::span<const float> values);

}  // namespace mortar::ocr
