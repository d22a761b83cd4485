#include "fast_cpu/plugin/initializers.hpp"

#include <fstream>

#include "fast_cpu/buffer.hpp"

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace mortar::fast_cpu {

namespace {

/// The runtime maps a weights file, and each page read through that stays in memory until every
/// part is compiled. A copy is gone as soon as it is packed. Null if there is no such file.
Bytes copy_from_file(Runtime ort, const OrtValueInfo* value, Index bytes,
                     const std::filesystem::path& folder) {
  const auto release = [&](OrtExternalInitializerInfo* info) {
    ort->ReleaseExternalInitializerInfo(info);
  };
  const std::unique_ptr<OrtExternalInitializerInfo, decltype(release)> place(
      ort.get<OrtExternalInitializerInfo*>(ort->ValueInfo_GetExternalInitializerInfo, value),
      release);
  if (place == nullptr) return nullptr;
  std::ifstream file(folder / ort->ExternalInitializerInfo_GetFilePath(place.get()),
                     std::ios::binary);
  const Buffer copy(bytes);
  file.seekg(ort->ExternalInitializerInfo_GetFileOffset(place.get()))
      .read(copy.data<char>(), bytes);
  return file ? copy.bytes() : nullptr;
}

}  // namespace

Bytes read_initializer(Runtime ort, const OrtValueInfo* info, Type type, const Dims& dims,
                       const std::filesystem::path& folder) {
  // This also has the runtime check that the model may read the file that it names.
  const auto* value = ort.get<const OrtValue*>(ort->ValueInfo_GetInitializerValue, info);
  const auto found = value != nullptr ? ort.describe(value) : std::pair<Type, Dims>();
  if (found.first != type || element_count(found.second) != element_count(dims)) {
    throw std::runtime_error("the initializer \"" +
                             std::string(ort.get<const char*>(ort->GetValueInfoName, info)) +
                             "\" differs from its declaration");
  }
  constexpr Index least_copied = 64 * 1024;
  if (const Index bytes = bytes_of(type, element_count(dims)); bytes >= least_copied) {
    if (Bytes copy = copy_from_file(ort, info, bytes, folder)) return copy;
  }
  return {Bytes(), static_cast<const std::byte*>(ort.get<const void*>(ort->GetTensorData, value))};
}

void return_freed_initializers() {
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

}  // namespace mortar::fast_cpu
