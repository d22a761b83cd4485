#pragma once

#include <cstddef>
#include <filesystem>
#include <stop_token>
#include <string>
#include <string_view>

namespace mortar::hub {

constexpr std::size_t sha256_digits = 64;
constexpr std::size_t git_hash_digits = 40;

/// Whether `text` is exactly that many lower-case hexadecimal digits.
bool is_hex(std::string_view text, std::size_t digits);

std::string sha256_of_text(std::string_view text);

/// The file's hash of the same kind as `like`: a SHA-256, or the SHA-1 that Git gives a blob.
std::string hash_file(const std::filesystem::path& path, std::string_view like,
                      const std::stop_token& stop);

}  // namespace mortar::hub
