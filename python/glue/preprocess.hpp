#pragma once

#include "interpreter.hpp"

#include <mortar/preprocess.hpp>

namespace mortar::python {

inline Preprocessed preprocess_unlocked(ImageView image, const PreprocessOptions& options) {
  return unlocked_result([&] { return preprocess(image, options); });
}

}  // namespace mortar::python
