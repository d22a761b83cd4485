#include "host.hpp"

#include <cstdlib>
#include <memory>

#include <mortar/web.hpp>

#include "bridge.hpp"

// In library.js. Each returns text from malloc.
extern "C" char* mortar_host_call(const char* request);
extern "C" char* mortar_host_wait(const char* request);

namespace mortar::web {
namespace {

using bridge::address_of;
using bridge::Json;
using bridge::pointer_at;

template <class T>
std::shared_ptr<T> adopt_allocation(T* data) {
  return {data, [](T* block) { std::free(block); }};
}

ErrorCode code_named(const std::string& name) {
  for (int code = 0; code < static_cast<int>(ErrorCode::internal); ++code) {
    if (to_string(static_cast<ErrorCode>(code)) == name) return static_cast<ErrorCode>(code);
  }
  return ErrorCode::internal;
}

Json exchange(char* (*send)(const char*), const char* method, Json arguments) {
  std::string request;
  try {
    request = Json::array({method, std::move(arguments)}).dump();
  } catch (const Json::type_error&) {
    throw Error(ErrorCode::invalid_argument, "the browser takes only names and strings in UTF-8");
  }
  Json reply = Json::parse(adopt_allocation(send(request.c_str())).get());
  if (reply.contains("code")) {
    throw Error(code_named(reply["code"]), reply["message"].get<std::string>());
  }
  return std::move(reply["value"]);
}

void release(const char* method, const Json& id) noexcept {
  try {
    bridge::call(method, id);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor can do nothing about it
  }
}

Json encode(std::span<const std::byte> bytes) {
  return {{"address", address_of(bytes.data())}, {"size", bytes.size()}};
}

Json encode(const std::vector<Provider>& providers) {
  Json list = Json::array();
  for (const Provider& provider : providers) {
    list.push_back({{"name", provider.name}, {"options", provider.options}});
  }
  return list;
}

/// A tensor on the GPU has the host's number for its buffer in place of an address.
Json encode(const TensorBase& tensor) {
  Json encoded{{"type", to_string(tensor.type())},
               {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())}};
  if (tensor.is<std::string>()) {
    const auto strings = tensor.view<std::string>().data();
    encoded["strings"] = std::vector(strings.begin(), strings.end());
  } else if (tensor.device().host_accessible()) {
    encoded["bytes"] = encode(tensor.bytes());
  } else {
    encoded["buffer"] = address_of(tensor.raw_data());
  }
  return encoded;
}

ElementType type_named(const std::string& name) {
  for (int type = 1; type <= static_cast<int>(ElementType::int4); ++type) {
    if (to_string(static_cast<ElementType>(type)) == name) return static_cast<ElementType>(type);
  }
  return ElementType::undefined;
}

AnyTensor adopt_buffer(ElementType type, const Shape& shape, const Json& id) {
  const std::shared_ptr<void> owner(
      pointer_at(id), [](const void* buffer) { release("releaseBuffer", address_of(buffer)); });
  return {type, shape, owner.get(), owner, Device::webgpu()};
}

AnyTensor decode_tensor(const Json& encoded) {
  const ElementType type = type_named(encoded["type"]);
  const Shape shape = encoded["shape"].get<std::vector<std::int64_t>>();
  if (encoded.contains("strings")) {
    return Tensor<std::string>(shape, encoded["strings"].get<std::vector<std::string>>());
  }
  if (encoded.contains("buffer")) return adopt_buffer(type, shape, encoded["buffer"]);
  const auto data = adopt_allocation(pointer_at(encoded["bytes"]["address"]));
  return {type, shape, data.get(), data};
}

std::vector<ValueInfo> decode_declarations(const Json& list) {
  std::vector<ValueInfo> values;
  for (const Json& item : list) {
    ValueInfo& value = values.emplace_back(ValueInfo{item["name"]});
    if (!item.contains("type")) {
      value.type.kind = ValueKind::none;
      continue;
    }
    value.type.element = type_named(item["type"]);
    value.type.shape.emplace();
    for (const Json& axis : item["shape"]) {
      value.type.shape->push_back(axis.is_string() ? Dimension(axis.get<std::string>())
                                                   : Dimension(axis.get<std::int64_t>()));
    }
  }
  return values;
}

}  // namespace

Json bridge::call(const char* method, Json arguments) {
  return exchange(mortar_host_call, method, std::move(arguments));
}

Json bridge::wait(const char* method, Json arguments) {
  return exchange(mortar_host_wait, method, std::move(arguments));
}

host::RuntimeFiles host::load_runtime(const std::string& location) {
  const Json files = bridge::wait("loadRuntime", location);
  return {files["url"], files["version"]};
}

void host::start_runtime(int threads, int log_level) {
  bridge::call("startRuntime", {{"threads", threads}, {"logLevel", log_level}});
}

int host::usable_cores() { return bridge::call("usableCores", nullptr); }

void host::check_provider(const std::vector<Provider>& providers,
                          std::span<const std::byte> trial_model) {
  bridge::wait("checkProvider", {{"providers", encode(providers)}, {"model", encode(trial_model)}});
}

host::LoadedModel host::load_model(std::span<const std::byte> model,
                                   const SessionSettings& settings) {
  Json request{{"model", encode(model)},
               {"providers", encode(settings.providers)},
               {"optimization", settings.optimization},
               {"dimensions", settings.dimensions},
               {"cpuArena", settings.cpu_arena},
               {"memoryPattern", settings.memory_pattern},
               {"logId", settings.log_id},
               {"logLevel", settings.log_level},
               {"config", settings.config},
               {"externalFiles", Json::object()}};
  for (const auto& [name, bytes] : settings.external_files) {
    request["externalFiles"][name] = encode(bytes);
  }
  const Json reply = bridge::wait("loadModel", std::move(request));
  return {reply["id"], decode_declarations(reply["inputs"]), decode_declarations(reply["outputs"]),
          reply["gpuOutputs"], reply["placement"]};
}

void host::release_model(int id) noexcept { release("releaseModel", id); }

std::vector<AnyTensor> host::run(int model, const NamedValues& inputs,
                                 const std::vector<WantedOutput>& outputs) {
  Json request{{"model", model}, {"inputs", Json::object()}, {"outputs", Json::array()}};
  for (const auto& [name, value] : inputs) request["inputs"][name] = encode(value.tensor());
  for (const auto& [name, device] : outputs) {
    request["outputs"].push_back({{"name", name}, {"onGpu", !device.host_accessible()}});
  }
  std::vector<AnyTensor> results;
  for (const Json& result : bridge::wait("run", std::move(request))) {
    results.push_back(decode_tensor(result));
  }
  return results;
}

AnyTensor host::allocate_on_gpu(ElementType type, const Shape& shape) {
  const std::size_t size = (shape.element_count() * bit_width(type) + 7) / 8;
  return adopt_buffer(type, shape, bridge::wait("allocateBuffer", size));
}

void host::copy(const TensorBase& source, const TensorBase& destination) {
  bridge::wait(
      "copyTensor",
      {{"from", encode(source)}, {"to", encode(destination)}, {"size", source.byte_size()}});
}

std::vector<std::byte> fetch(std::string_view url, const FetchOptions& options) {
  const Json download = bridge::wait("openDownload", {{"url", url}, {"cache", options.cache}});
  const Json& id = download["id"];
  const std::shared_ptr<void> closer(nullptr, [&](void*) { release("closeDownload", id); });
  std::vector<std::byte> bytes;
  bytes.reserve(download["total"]);
  while (true) {
    const Json chunk = bridge::wait("readDownload", id);
    if (chunk.is_null()) return bytes;
    const auto data = adopt_allocation(pointer_at(chunk["address"]));
    bytes.insert(bytes.end(), data.get(), data.get() + chunk["size"].get<std::size_t>());
    if (options.on_progress) options.on_progress({bytes.size(), chunk["total"]});
  }
}

}  // namespace mortar::web
