#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <mortar/signature.hpp>

namespace mortar::detail {

/// What a model's file says of itself, for runtimes that cannot be asked.
struct ModelInterface {
  /// Without those that have a default among the weights.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  ModelMetadata metadata;
};

/// Nothing if the bytes are not an ONNX model. `inspect_model` says why.
std::optional<ModelInterface> read_interface(std::string_view model);

}  // namespace mortar::detail
