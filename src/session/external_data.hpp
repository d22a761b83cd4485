#pragma once

#include <vector>

#include <mortar/session_options.hpp>

#include "session/model_source.hpp"

namespace mortar::detail {

/// Adds the model's files in `external_data_folder` to `external_files`, which then refers to the
/// result. As memory they can also be read through a cache's links.
[[nodiscard]] std::vector<MappedFile> map_external_files(const ModelSource& model,
                                                         SessionOptions& options);

}  // namespace mortar::detail
