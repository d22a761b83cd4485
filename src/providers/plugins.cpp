// Some plug-ins, such as Qualcomm's, work only when they are registered under their provider's
// name.

#include "providers/plugins.hpp"

#include "support/text.hpp"

namespace mortar {
namespace {

/// Plug-ins are named like libonnxruntime_providers_qnn.so, some with a "_plugin" at the end.
const detail::ProviderKind* kind_in_file_name(const std::filesystem::path& library) {
  constexpr std::string_view marker = "onnxruntime_providers_";
  const std::string file = detail::to_utf8(library.filename());
  const std::size_t start = file.find(marker);
  if (start == std::string::npos) return nullptr;
  std::string name = file.substr(start + marker.size());
  name = name.substr(0, std::min(name.find('.'), name.find("_plugin")));
  std::erase(name, '_');
  return detail::find_kind(name);
}

}  // namespace

std::vector<std::string> detail::load_plugin(Environment& env, const std::filesystem::path& library,
                                             const ProviderKind* kind) {
  if (const ProviderKind* named = kind_in_file_name(library)) kind = named;
  return env.plugins.add(library, kind != nullptr ? kind->runtime_name : "");
}

void Runtime::register_plugin(const std::filesystem::path& library) const {
  detail::load_plugin(*environment_, library);
}

}  // namespace mortar
