#include "fast_cpu/plugin/initializers.hpp"

#include <algorithm>
#include <fstream>
#include <optional>

#include "fast_cpu/buffer.hpp"

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace mortar::fast_cpu {

namespace {

namespace fs = std::filesystem;

struct Stretch {
  fs::path file;
  Index offset = 0;
};

/// Nothing unless the initializer is in a file beside the model.
std::optional<Stretch> place_of(Runtime ort, const OrtValueInfo* value, const fs::path& model) {
  const auto release = [&](OrtExternalInitializerInfo* info) {
    ort->ReleaseExternalInitializerInfo(info);
  };
  const std::unique_ptr<OrtExternalInitializerInfo, decltype(release)> place(
      ort.get<OrtExternalInitializerInfo*>(ort->ValueInfo_GetExternalInitializerInfo, value),
      release);
  if (place == nullptr) return std::nullopt;
  return Stretch{model.parent_path() / ort->ExternalInitializerInfo_GetFilePath(place.get()),
                 ort->ExternalInitializerInfo_GetFileOffset(place.get())};
}

/// The runtime cannot load these for a body, and so does not check their paths either.
std::optional<Stretch> outer_place_of(Runtime ort, const OrtValueInfo* value,
                                      const fs::path& model) {
  return ort.get<bool>(ort->ValueInfo_IsFromOuterScope, value) ? place_of(ort, value, model)
                                                               : std::nullopt;
}

/// The runtime maps a weights file, and each page read through that stays in memory until every
/// part is compiled. A copy is gone as soon as it is packed. Null if the file cannot be read.
Bytes copy_from(const Stretch& place, Index bytes) {
  std::ifstream file(place.file, std::ios::binary);
  const Buffer copy(bytes);
  file.seekg(place.offset).read(copy.data<char>(), bytes);
  return file ? copy.bytes() : nullptr;
}

std::runtime_error fault_in(Runtime ort, const OrtValueInfo* info, const std::string& what) {
  return std::runtime_error("the initializer \"" +
                            std::string(ort.get<const char*>(ort->GetValueInfoName, info)) + "\" " +
                            what);
}

}  // namespace

bool can_read_initializer(Runtime ort, const OrtValueInfo* info, Type type, const Dims& dims,
                          const fs::path& model) {
  const auto place = outer_place_of(ort, info, model);
  if (!place) return true;
  std::error_code ignored;
  const fs::path file = fs::canonical(place->file, ignored);
  const auto holds_it = [&](const fs::path& folder) {
    return !folder.empty() &&
           std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
               folder.end();
  };
  // In a hub's cache, the model and its weights are both links into another folder.
  if (!holds_it(fs::canonical(fs::absolute(model, ignored).parent_path(), ignored)) &&
      !holds_it(fs::canonical(model, ignored).parent_path())) {
    return false;
  }
  const auto size = static_cast<Index>(fs::file_size(file, ignored));
  const double bits =
      std::accumulate(dims.begin(), dims.end(), 1.0 * bits_of(type), std::multiplies<>());
  return place->offset >= 0 && place->offset <= size && bits <= 8.0 * (size - place->offset);
}

Bytes read_initializer(Runtime ort, const OrtValueInfo* info, Type type, const Dims& dims,
                       const fs::path& model) {
  const Index bytes = bytes_of(type, element_count(dims));
  if (const auto place = outer_place_of(ort, info, model)) {
    if (Bytes copy = copy_from(*place, bytes)) return copy;
    throw fault_in(ort, info, "cannot be read from its file");
  }
  // This also has the runtime check that the model may read the file that it names.
  const auto* value = ort.get<const OrtValue*>(ort->ValueInfo_GetInitializerValue, info);
  const auto found = value != nullptr ? ort.describe(value) : std::pair<Type, Dims>();
  if (found.first != type || element_count(found.second) != element_count(dims)) {
    throw fault_in(ort, info, "differs from its declaration");
  }
  constexpr Index least_copied = 64 * 1024;
  if (const auto place = bytes >= least_copied ? place_of(ort, info, model) : std::nullopt) {
    if (Bytes copy = copy_from(*place, bytes)) return copy;
  }
  return {Bytes(), static_cast<const std::byte*>(ort.get<const void*>(ort->GetTensorData, value))};
}

void return_freed_initializers() {
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

}  // namespace mortar::fast_cpu
