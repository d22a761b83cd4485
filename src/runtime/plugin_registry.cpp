#include "runtime/plugin_registry.hpp"

#include <algorithm>

#include "runtime/environment.hpp"
#include "runtime/fork_locks.hpp"
#include "runtime/shared_library.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/windows.hpp"

namespace mortar::detail {
namespace {

/// On Windows the runtime refuses a plug-in whose path the system's code page cannot spell. A
/// folder's short name is plain ASCII.
std::filesystem::path spelt_for_runtime(const std::filesystem::path& library) {
#if defined(_WIN32)
  if (std::ranges::any_of(library.native(), [](wchar_t letter) { return letter > 127; })) {
    std::wstring folder(32768, L'\0');
    folder.resize(GetShortPathNameW(library.parent_path().c_str(), folder.data(), 32768));
    if (!folder.empty()) return folder / library.filename();
  }
#endif
  return library;
}

}  // namespace

std::vector<std::string> PluginRegistry::add(const std::filesystem::path& library,
                                             std::string_view wanted) {
  env_.require(Feature::provider_devices);
  require_file(library, "provider plug-in");
  const std::filesystem::path path = std::filesystem::canonical(library);
  const StartUpLock lock;
  if (const auto known = providers_.find(path); known != providers_.end()) return known->second;

  const std::vector<const OrtEpDevice*> before = list_devices();
  std::string name(wanted);
  const auto has_name = [&](auto* device) { return env_.api.EpDevice_EpName(device) == name; };
  if (name.empty() || names_.contains(name) || std::ranges::any_of(before, has_name)) {
    name = concat(path.stem(), '_', providers_.size());
  }
  if (OrtStatus* status = env_.api.RegisterExecutionProviderLibrary(
          env_.handle(), name.c_str(), spelt_for_runtime(path).c_str())) {
    fail(ErrorCode::provider_failed, "cannot load the provider plug-in ", path, ": ",
         env_.to_error(status, ErrorCode::provider_failed).what());
  }
  names_.insert(name);
  watch_exit();  // the plug-in has static objects too
  std::vector<std::string>& providers = providers_[path];
  for (const OrtEpDevice* device : list_devices()) {
    const std::string provider = env_.api.EpDevice_EpName(device);
    if (std::ranges::count(before, device) == 0 && std::ranges::count(providers, provider) == 0) {
      providers.push_back(provider);
    }
  }
  // Of two copies, sessions get the first.
  if (std::ranges::count(providers, fast_cpu::provider_name) > 0 && listen_to_fast_cpu == nullptr) {
    listen_to_fast_cpu =
        SharedLibrary(spelt_for_runtime(path)).find<fast_cpu::Listen>(fast_cpu::listen_symbol);
  }
  return providers;
}

std::vector<const OrtEpDevice*> PluginRegistry::devices() {
  const StartUpLock lock;
  return list_devices();
}

std::vector<const OrtEpDevice*> PluginRegistry::list_devices() const {
  env_.require(Feature::provider_devices);
  const OrtEpDevice* const* devices = nullptr;
  const auto count = env_.get<std::size_t>(env_.api.GetEpDevices, env_.handle(), &devices);
  return {devices, devices + count};
}

}  // namespace mortar::detail
