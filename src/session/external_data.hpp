#pragma once

#include <vector>

#include <mortar/session_options.hpp>

#include "session/model_source.hpp"

namespace mortar::detail {

/// Adds the model's files in `external_data_folder` to `external_files`, which then refers to the
/// result. As memory they can also be read through a cache's links.
[[nodiscard]] std::vector<MappedFile> map_external_files(const ModelSource& model,
                                                         SessionOptions& options);

/// The model's folder, if it is in Hugging Face's cache and its external data are links to that
/// cache's blobs, outside the folder that the model's own link leads to. Otherwise empty. ONNX
/// Runtime 1.24 to 1.31 refuse to follow such links.
std::filesystem::path folder_of_shared_blobs(const ModelSource& model);

}  // namespace mortar::detail
