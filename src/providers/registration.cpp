#include "providers/registration.hpp"

#include <algorithm>
#include <charconv>

#include "providers/option_list.hpp"
#include "providers/plugins.hpp"
#include "support/names.hpp"
#include "value/native_memory.hpp"

namespace mortar::detail {
namespace {

using Stage = Fallback::Stage;
using Devices = std::vector<const OrtEpDevice*>;

int device_id_of(const KeyValues& options) {
  int id = 0;
  if (const auto found = options.find("device_id"); found != options.end()) {
    const std::string& text = found->second;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
    if (error != std::errc() || end != text.data() + text.size() || id < 0) {
      fail(ErrorCode::invalid_argument, "device_id is \"", text, "\"; expected 0 or more");
    }
  }
  return id;
}

std::string hardware_of(const OrtApi& api, const OrtEpDevice* device) {
  return concat(static_cast<Hardware>(api.HardwareDevice_Type(api.EpDevice_Device(device))));
}

/// Picks by `device_type` and `device_id`, and otherwise an accelerator before a CPU.
const OrtEpDevice* choose_device(const OrtApi& api, Devices devices, KeyValues& options) {
  std::vector<std::string> offered;
  for (const OrtEpDevice* device : devices) offered.push_back(hardware_of(api, device));
  Devices cpus = devices;
  std::erase_if(cpus, [&](auto* each) { return hardware_of(api, each) != "cpu"; });
  std::erase_if(devices, [&](auto* each) { return hardware_of(api, each) == "cpu"; });
  devices.insert(devices.end(), cpus.begin(), cpus.end());

  const std::string type = lower_case(take(options, "device_type").value_or(""));
  if (!type.empty())
    std::erase_if(devices, [&](auto* each) { return hardware_of(api, each) != type; });
  const auto index = static_cast<std::size_t>(device_id_of(options));
  take(options, "device_id");
  if (index >= devices.size()) {
    fail(ErrorCode::provider_failed, "it has no ", type.empty() ? "device" : type, ' ', index,
         "; its devices are: ", join(offered, ", "));
  }
  return devices[index];
}

std::vector<Device> append_device(Environment& env, OrtSessionOptions* session,
                                  const Devices& devices, KeyValues options,
                                  const ProviderKind* kind) {
  const OrtApi& api = env.api;
  const OrtEpDevice* device = choose_device(api, devices, options);
  if (kind != nullptr && kind->adapt_to_plugin != nullptr)
    kind->adapt_to_plugin(options, hardware_of(api, device));
  const KeyValueArrays arrays(options);
  env.check(api.SessionOptionsAppendExecutionProvider_V2(
      session, env.handle(), &device, 1, arrays.keys.data(), arrays.values.data(), arrays.size()));

  std::vector<Device> memory;
  if (env.identity.api_version < 23) return memory;
  for (const auto type : {OrtDeviceMemoryType_DEFAULT, OrtDeviceMemoryType_HOST_ACCESSIBLE}) {
    if (const OrtMemoryInfo* info = api.EpDevice_MemoryInfo(device, type)) {
      memory.push_back(device_of(env, info));
    }
  }
  return memory;
}

OrtStatus* append_by_name(const Environment& env, OrtSessionOptions* session, const char* name,
                          const KeyValues& options) {
  const KeyValueArrays arrays(options);
  return env.api.SessionOptionsAppendExecutionProvider(session, name, arrays.keys.data(),
                                                       arrays.values.data(), arrays.size());
}

/// Loads the libraries that the provider needs, and the one that it comes in, if it comes in one.
void load_library(Environment& env, const Provider& provider, const ProviderKind* kind) {
  if (kind != nullptr && kind->preload != nullptr) kind->preload(env, provider.name);
  if (!provider.library.empty()) {
    const auto held = load_plugin(env, provider.library, kind);
    if (std::ranges::none_of(held,
                             [&](auto& name) { return same_provider(name, provider.name); })) {
      fail(ErrorCode::provider_failed, "the plug-in ", provider.library, " offers ",
           held.empty() ? "no device on this machine" : "only " + join(held, ", "));
    }
  } else if (kind != nullptr && kind->load_bundled != nullptr) {
    try {
      kind->load_bundled(env);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::provider_failed) throw;
      throw ProviderFailure({provider.name, Stage::not_in_build, error.what()});
    }
  }
}

Devices devices_of(Environment& env, const std::string& name) {
  if (!env.supports(Feature::provider_devices)) return {};
  Devices devices = env.plugins.devices();
  std::erase_if(devices,
                [&](auto* each) { return !same_provider(env.api.EpDevice_EpName(each), name); });
  return devices;
}

[[noreturn]] void fail_as_absent(Environment& env, const std::string& name,
                                 const ProviderKind* kind) {
  std::string advice = kind != nullptr ? std::string(kind->how_to_get)
                                       : suggest(name, provider_names(), "the providers");
  throw ProviderFailure({name, Stage::not_in_build,
                         concat(env.identity.name, " (", env.identity.path, ") has only ",
                                join(env.built_in_providers(), ", "), "; ", advice)});
}

std::vector<Device> append(Environment& env, OrtSessionOptions* session, const Provider& provider,
                           const ProviderKind* kind) {
  load_library(env, provider, kind);
  const std::vector<std::string> listed = env.built_in_providers();
  const auto entry =
      std::ranges::find_if(listed, [&](auto& name) { return same_provider(name, provider.name); });
  const bool built_in = entry != listed.end() || provider.name == "auto";
  if (!built_in || !provider.library.empty()) {
    if (const Devices devices = devices_of(env, provider.name); !devices.empty()) {
      return append_device(env, session, devices, provider.options, kind);
    }
  }

  if (kind == nullptr) {
    // The runtime's generic call may know a name that it does not list.
    const std::string& name = built_in ? *entry : provider.name;
    if (env.succeeded(append_by_name(env, session, provider.name.c_str(), provider.options)))
      return {};
    if (!built_in) fail_as_absent(env, provider.name, kind);
    env.check(append_by_name(env, session, name.c_str(), provider.options));
    return {};
  }
  if (!built_in) fail_as_absent(env, provider.name, kind);
  if (kind->append != nullptr) {
    kind->append(env, session, provider.options);
  } else {
    env.check(append_by_name(env, session, kind->short_name, provider.options));
  }
  return kind->devices != nullptr ? kind->devices(device_id_of(provider.options))
                                  : std::vector<Device>{};
}

}  // namespace

bool same_provider(std::string_view runtime_name, std::string_view asked) {
  const std::string have = lower_case(canonical_name(runtime_name));
  const std::string want = lower_case(asked);
  return have == want || have == want + "executionprovider";
}

ActiveProvider append_provider(Environment& env, OrtSessionOptions* session,
                               const Provider& provider) {
  if (provider.name == "cpu") return {provider.name, true};  // the runtime always adds it, last
  if (!env.supports(Feature::providers)) {
    throw ProviderFailure(
        {provider.name, Stage::not_in_build, env.describe_lack(Feature::providers)});
  }
  const ProviderKind* kind = find_kind(provider.name);
  if (kind != nullptr && !kind->only_on.empty()) {
    throw ProviderFailure(
        {provider.name, Stage::unsupported_here, concat("it exists only on ", kind->only_on)});
  }
  try {
    return {provider.name, kind != nullptr && kind->concurrent,
            append(env, session, provider, kind)};
  } catch (const Error& error) {
    std::string reason = error.what();
    if (kind != nullptr && !kind->needs.empty() && error.code() != ErrorCode::invalid_argument) {
      reason += concat("\n  It needs ", kind->needs, '.');
    }
    throw ProviderFailure({provider.name, Stage::registration, reason});
  }
}

}  // namespace mortar::detail
