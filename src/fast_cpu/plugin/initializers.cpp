#include "fast_cpu/plugin/initializers.hpp"

namespace mortar::fast_cpu {

Bytes read_initializer(Runtime ort, const OrtValueInfo* info, Type type, const Dims& dims,
                       const std::filesystem::path& /*folder*/) {
  const auto* value = ort.get<const OrtValue*>(ort->ValueInfo_GetInitializerValue, info);
  const auto found = value != nullptr ? ort.describe(value) : std::pair<Type, Dims>();
  if (found.first != type || element_count(found.second) != element_count(dims)) {
    throw std::runtime_error("the initializer \"" +
                             std::string(ort.get<const char*>(ort->GetValueInfoName, info)) +
                             "\" differs from its declaration");
  }
  return {Bytes(), static_cast<const std::byte*>(ort.get<const void*>(ort->GetTensorData, value))};
}

}  // namespace mortar::fast_cpu
