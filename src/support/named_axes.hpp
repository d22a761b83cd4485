#pragma once

#include <mortar/signature.hpp>

namespace mortar::detail {

/// The size of each named axis, from those of the inputs whose shapes are known. An axis has one
/// size in all the inputs that name it.
inline std::map<std::string, std::int64_t> sizes_of_named_axes(
    std::span<const ValueInfo> inputs, const std::map<std::string, Shape>& shapes) {
  std::map<std::string, std::int64_t> sizes;
  for (const auto& [name, type] : inputs) {
    const auto known = shapes.find(name);
    if (known == shapes.end() || !type.shape || type.shape->size() != known->second.rank())
      continue;
    for (const std::int64_t* size = known->second.begin(); const Dimension& axis : *type.shape) {
      if (!axis.symbol.empty()) sizes[axis.symbol] = *size;
      ++size;
    }
  }
  return sizes;
}

}  // namespace mortar::detail
