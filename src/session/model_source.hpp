#pragma once

#include <filesystem>
#include <span>
#include <string>

#include <mortar/model_info.hpp>

#include "model/mapped_file.hpp"
#include "support/text.hpp"

namespace mortar::detail {

/// A file, or else bytes.
struct ModelSource {
  std::filesystem::path path;
  std::span<const std::byte> bytes;

  /// What messages call it.
  std::string name() const { return path.empty() ? "the model" : to_utf8(path.filename()); }

  ModelInfo inspect() const { return path.empty() ? inspect_model(bytes) : inspect_model(path); }

  /// Returns `reader(contents)`, which must not refer to them.
  template <class Reader>
  auto read(Reader reader) const {
    if (!path.empty()) return reader(MappedFile(path, "model").bytes());
    return reader(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  }
};

}  // namespace mortar::detail
