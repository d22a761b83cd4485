#pragma once

#include <string>
#include <string_view>

#include <mortar/image.hpp>

// The CCITT codings outside a TIFF, as a PDF holds them. libtiff does the work.
namespace mortar::detail {

/// What is wrong with the data, or nothing. `coding` is negative for group 4, 0 for group 3, and
/// positive for group 3 in two dimensions.
std::string fax_damage_in(std::string_view data, int width, int height, int coding);

/// Group 4, of a grey image that has only black and white.
std::string encode_fax(const Image& image);

}  // namespace mortar::detail
