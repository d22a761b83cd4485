#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <mortar/element_type.hpp>
#include <mortar/shape.hpp>

namespace mortar::detail {

/// What a .npy file says of its array.
struct NpyHeader {
  /// Reads the header and removes it from `file`. Errors continue a sentence: "is truncated".
  static NpyHeader read(std::string_view& file);
  /// The header's bytes, for a little-endian array in C order.
  std::string write() const;

  ElementType type() const;

  char kind = 'f';  ///< NumPy's letter: b, i, u, f, c, S (bytes) or U (UTF-32).
  std::size_t item_size = 0;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

/// NumPy's letter for a numeric type; 0 if NumPy lacks the type.
char numpy_kind(ElementType type);

}  // namespace mortar::detail
