#pragma once

// Replacing a file so that it is whole or untouched, even after a crash.

#include <filesystem>

namespace mortar::detail {

/// Makes an empty file beside `path`, to be written and then moved into place. If `path` exists,
/// which may be private, only the owner can read the new file until then.
std::filesystem::path create_temporary_for(const std::filesystem::path& path);

/// Puts a finished file on the disk, and then in the place of `path` or of the file that it links
/// to, with that file's owner and permissions. A device or pipe is written to instead.
void move_into_place(const std::filesystem::path& finished, const std::filesystem::path& path);

}  // namespace mortar::detail
