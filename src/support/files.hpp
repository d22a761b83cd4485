#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>

namespace mortar::detail {

/// Throws unless `path` exists and is not a folder. `role` says what it should be: "model".
void require_file(const std::filesystem::path& path, std::string_view role);

/// The whole of a file or pipe. More than `max_bytes` is an error.
std::string read_file(const std::filesystem::path& path, std::string_view role,
                      std::size_t max_bytes = std::numeric_limits<std::size_t>::max());

/// Whether both exist and are one file or folder, by whatever names.
bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

/// Whether standard input has been redirected from that file.
bool is_standard_input(const std::filesystem::path& path);

/// An unused name in the folder of `path`, with the same extension, to write to before renaming.
std::filesystem::path temporary_beside(const std::filesystem::path& path);

/// Writes the parts under a temporary name, and then does as `move_into_place` in output_file.hpp.
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

/// Throws `io` if the disk that `path` is to be written to has no room left. For files that a
/// runtime writes, since it reports a full disk as a fault of the model, or not at all.
void require_free_space(const std::filesystem::path& path);

/// The variable's value, or an empty string.
std::string environment_variable(const char* name);
/// Whether the variable is 1, true, yes or on, in any case, as Hugging Face's tools read theirs.
bool environment_flag(const char* name);

}  // namespace mortar::detail
