#include <mortar/runtime.hpp>

#include <algorithm>

#include "runtime/environment.hpp"
#include "runtime/fork_locks.hpp"
#include "runtime/search.hpp"
#include "support/text.hpp"

namespace mortar {
using detail::Environment;
using detail::fail;
namespace {

Environment& start(const std::filesystem::path& path, const RuntimeOptions& options) {
  const detail::StartUpLock lock;
  if (!options.telemetry) detail::disable_telemetry();
  return Environment::open(detail::find_runtime(path), options);
}

Hardware to_hardware(OrtHardwareDeviceType type) {
  return type <= OrtHardwareDeviceType_NPU ? static_cast<Hardware>(type) : Hardware::other;
}

}  // namespace

Runtime Runtime::load(const RuntimeOptions& options) {
  // Only success is remembered, so a failed search can be tried again.
  static std::atomic<Environment*> found = nullptr;
  const Environment* known = found;
  found = known != nullptr ? &Environment::open(known->identity, options) : &start({}, options);
  return Runtime(*found);
}

Runtime Runtime::load(const std::filesystem::path& path, const RuntimeOptions& options) {
  if (path.empty()) return load(options);
  return Runtime(start(path, options));
}

Runtime Runtime::from_api(const OrtApi* api, int api_version, const std::string& name,
                          const RuntimeOptions& options) {
  if (api == nullptr) fail(ErrorCode::invalid_argument, "the function table of ", name, " is null");
  if (api_version < detail::oldest_api) {
    fail(ErrorCode::unsupported, name, " has API version ", api_version, "; Mortar needs ",
         detail::oldest_api, " or later");
  }
  const detail::RuntimeIdentity identity{api, std::min(api_version, detail::newest_api), name};
  return Runtime(Environment::open(identity, options));
}

std::vector<RuntimeCandidate> Runtime::search() {
  const detail::StartUpLock lock;
  return detail::survey_runtimes();
}

const std::string& Runtime::name() const noexcept { return environment_->identity.name; }
const std::string& Runtime::version() const noexcept { return environment_->identity.version; }
int Runtime::api_version() const noexcept { return environment_->identity.api_version; }
const std::filesystem::path& Runtime::path() const noexcept { return environment_->identity.path; }
int Runtime::threads() const noexcept { return environment_->pool().threads; }
bool Runtime::supports(Feature feature) const noexcept { return environment_->supports(feature); }

std::string Runtime::build_info() const {
  const char* text = environment_->api.GetBuildInfoString();
  return text != nullptr ? text : "";
}

std::vector<std::string> Runtime::built_in_providers() const {
  return environment_->built_in_providers();
}

std::vector<ProviderDevice> Runtime::devices() const {
  const OrtApi& api = environment_->api;
  std::vector<ProviderDevice> devices;
  for (const OrtEpDevice* entry : environment_->plugins.devices()) {
    const OrtHardwareDevice* hardware = api.EpDevice_Device(entry);
    KeyValues metadata = environment_->read_pairs(api.EpDevice_EpMetadata(entry));
    metadata.merge(environment_->read_pairs(api.HardwareDevice_Metadata(hardware)));
    devices.push_back({api.EpDevice_EpName(entry), to_hardware(api.HardwareDevice_Type(hardware)),
                       api.HardwareDevice_Vendor(hardware), api.HardwareDevice_VendorId(hardware),
                       api.HardwareDevice_DeviceId(hardware), std::move(metadata)});
  }
  return devices;
}

void Runtime::set_default_providers(std::vector<Provider> providers) const {
  environment_->set_default_providers(std::move(providers));
}

void Runtime::share_cpu_arena(const ArenaOptions& options) const {
  environment_->require(Feature::tuning, "a shared arena");
  std::vector<const char*> keys;
  std::vector<std::size_t> values;
  const auto add = [&](const char* key, const auto& value) {
    if (!value) return;
    keys.push_back(key);
    values.push_back(static_cast<std::size_t>(*value));
  };
  add("max_mem", options.memory_limit);
  add("arena_extend_strategy", options.growth);
  add("initial_chunk_size_bytes", options.initial_bytes);

  const Environment& env = *environment_;
  const OrtApi& api = env.api;
  const auto arena =
      env.make(api.ReleaseArenaCfg, api.CreateArenaCfgV2, keys.data(), values.data(), keys.size());
  const auto memory = env.make(api.ReleaseMemoryInfo, api.CreateCpuMemoryInfo, OrtArenaAllocator,
                               OrtMemTypeDefault);
  env.check(api.CreateAndRegisterAllocator(env.handle(), memory.get(), arena.get()));
}

std::string_view version() noexcept { return MORTAR_VERSION; }

}  // namespace mortar
