#pragma once

// ONNX Runtime keeps 8-bit products from saturating by making int8 weights uint8 at load.

#include <optional>
#include <string>

#include "session/model_source.hpp"

namespace mortar::detail {

/// False too for a model that cannot be read.
bool is_quantized(const ModelSource& model);
/// The same, and not only its weights.
bool quantizes_its_tensors(const ModelSource& model);

/// The model with a copy of an int8 weight for each product that uses it, since the runtime fails
/// to convert one twice. Nothing if none is shared.
std::optional<std::string> with_unshared_weights(const ModelSource& model);

}  // namespace mortar::detail
