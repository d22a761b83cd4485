#include "accelerate/sessions.hpp"

#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "accelerate/invitation.hpp"
#include "accelerate/journal.hpp"
#include "accelerate/libraries.hpp"
#include "accelerate/names.hpp"

namespace mortar::accelerate {
namespace {

void check(const OrtApi& api, OrtStatus* status) {
  if (status == nullptr) return;
  std::string message = api.GetErrorMessage(status);
  api.ReleaseStatus(status);
  // Before fast-cpu's own words, the runtime puts a place in its source and a function's signature.
  const std::size_t own = message.rfind(std::string(fast_cpu::provider_name) + ": ");
  if (own != std::string::npos) message.erase(0, own);
  throw std::runtime_error(message.substr(0, message.find_last_not_of(" \n") + 1));
}

using DeviceList = std::vector<const OrtEpDevice*>;

struct Registration {
  std::mutex mutex;
  DeviceList own_devices;
  /// The lists that programs were given, which they may read for as long as they like.
  std::set<DeviceList> shown;
};

// Never destroyed, since programs may load sessions as they exit.
Registration& registration() {
  static auto& only = *new Registration;
  return only;
}

struct Devices {
  DeviceList fast_cpu;
  bool has_accelerator = false;
};

Devices devices_of(const OrtApi& api, const OrtEnv* env) {
  const OrtEpDevice* const* listed = nullptr;
  std::size_t count = 0;
  check(api, api.GetEpDevices(env, &listed, &count));
  Devices devices;
  for (const OrtEpDevice* device : std::span(listed, count)) {
    const std::string_view name = api.EpDevice_EpName(device);
    if (name != fast_cpu::provider_name) {
      devices.has_accelerator |= name != "CPUExecutionProvider";
    } else {
      devices.fast_cpu.push_back(device);
    }
  }
  return devices;
}

bool has_entry(const OrtApi& api, const OrtSessionOptions* options, const char* key, char value) {
  char text[2] = "";
  std::size_t size = sizeof text;
  if (options != nullptr) api.ReleaseStatus(api.GetSessionConfigEntry(options, key, text, &size));
  return text[0] == value;
}

/// Why fast-cpu must take no node, even if the program asks for it. Null if it may.
const char* conflict(const OrtApi& api, const OrtSessionOptions* options, const Notes* notes) {
  if (notes == nullptr) return "its options were made with an API that Mortar does not know";
  if (notes->weights) return "the program gives it weights, which fast-cpu would not see";
  if (notes->saves_model || has_entry(api, options, "ep.context_enable", '1'))
    return "it saves its model, which must load without Mortar";
  return nullptr;
}

/// Why fast-cpu is not to be added. Null if it is.
const char* objection(const OrtApi& api, const OrtSessionOptions* options, const Notes& notes,
                      const Devices& devices) {
  if (notes.providers || has_entry(api, options, switch_key, '0') ||
      has_entry(api, options, "session.disable_cpu_ep_fallback", '1')) {
    return "the program chose its providers";
  }
  if (notes.unoptimised) return "optimisation is off";
  if (notes.policy && devices.has_accelerator)
    return "its selection policy may choose an accelerator";
  return nullptr;
}

/// Returns what fast-cpu took.
std::string load_with(const OrtEpDevice* device, const OrtApi& api, const OrtEnv* env,
                      const OrtSessionOptions* options, const Load& load) {
  OrtSessionOptions* copy = nullptr;
  check(api, options ? api.CloneSessionOptions(options, &copy) : api.CreateSessionOptions(&copy));
  const std::unique_ptr<OrtSessionOptions, decltype(api.ReleaseSessionOptions)> owner(
      copy, api.ReleaseSessionOptions);
  check(api, api.SessionOptionsAppendExecutionProvider_V2(copy, const_cast<OrtEnv*>(env), &device,
                                                          1, nullptr, nullptr, 0));
  const Hearing hearing;
  const Invitation invitation;
  check(api, load(copy));
  return hearing.outcome();
}

}  // namespace

// As the environment is made, since registering moves a list that programs and loads read.
void register_fast_cpu(const OrtApi& api, OrtEnv* env) try {
  const std::lock_guard lock(registration().mutex);
  if (!devices_of(api, env).fast_cpu.empty()) return;
  registration().own_devices.clear();
  check(api, api.RegisterExecutionProviderLibrary(env, "mortar_onnxruntime", own_path().c_str()));
  registration().own_devices = devices_of(api, env).fast_cpu;
} catch (const std::runtime_error& error) {
  warn_once(std::string("the program runs on stock ONNX Runtime, since fast-cpu does not load: ") +
            error.what());
}

std::span<const OrtEpDevice* const> without_own(std::span<const OrtEpDevice* const> devices) {
  const std::lock_guard lock(registration().mutex);
  DeviceList others(devices.begin(), devices.end());
  for (const OrtEpDevice* own : registration().own_devices) std::erase(others, own);
  return *registration().shown.insert(std::move(others)).first;
}

OrtStatus* load_session(const OrtApi& api, const OrtEnv* env, const OrtSessionOptions* options,
                        const Notes* notes, const std::string& model, const Load& load) {
  const auto load_as_it_is = [&](const std::string& reason) {
    OrtStatus* status = load(options);
    if (status == nullptr) record(model, "left as it is: " + reason);
    return status;
  };
  if (const char* reason = conflict(api, options, notes)) return load_as_it_is(reason);
  try {
    const Devices devices = devices_of(api, env);
    if (const char* reason = objection(api, options, *notes, devices)) {
      if (!notes->providers) return load_as_it_is(reason);
      const Invitation invitation;  // it may be among the program's own
      return load_as_it_is(reason);
    }
    if (devices.fast_cpu.empty()) return load_as_it_is("fast-cpu does not load");
    record(model, load_with(devices.fast_cpu.front(), api, env, options, load));
    return nullptr;
  } catch (const std::runtime_error& error) {
    const std::string reason = std::string("fast-cpu failed: ") + error.what();
    OrtStatus* status = load_as_it_is(reason);
    // If stock fails too, the fault is the model's, and the program hears of it.
    if (status == nullptr) warn_once("a model runs on stock ONNX Runtime, since " + reason);
    return status;
  }
}

}  // namespace mortar::accelerate
