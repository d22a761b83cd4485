#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "fast_cpu/listener.hpp"

struct OrtEpDevice;

namespace mortar::detail {

class Environment;

/// The provider plug-ins that one runtime has loaded, and the devices that its providers offer.
class PluginRegistry {
 public:
  explicit PluginRegistry(const Environment& env) : env_(env) {}

  /// Returns the names of the providers that the library holds.
  /// Some plug-ins name their provider after what they are registered as, which is `wanted` if that
  /// is given and free.
  std::vector<std::string> add(const std::filesystem::path& library, std::string_view wanted = {});
  std::vector<const OrtEpDevice*> devices();

  /// Null until the library of fast-cpu is added.
  std::atomic<fast_cpu::Listen*> listen_to_fast_cpu = nullptr;

 private:
  std::vector<const OrtEpDevice*> list_devices() const;

  const Environment& env_;
  std::set<std::string> names_;
  std::map<std::filesystem::path, std::vector<std::string>> providers_;
};

}  // namespace mortar::detail
