#pragma once

#include <string_view>

namespace mortar::detail {

bool is_ort_format(std::string_view bytes);
bool is_git_lfs_pointer(std::string_view bytes);

/// What a file that failed to parse looks like, with advice: "a GGUF file, ...". Empty if unknown.
std::string_view describe_foreign_file(std::string_view bytes);

}  // namespace mortar::detail
