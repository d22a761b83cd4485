#pragma once

#include <filesystem>

namespace mortar::cli {

/// One path for all the spellings of a file's name, and for the links to it. The file need not
/// exist. The result is for comparing, and not for showing.
std::filesystem::path identity_of(const std::filesystem::path& path);

}  // namespace mortar::cli
