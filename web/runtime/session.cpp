// The table's entries for loading a model and running it.

#include <algorithm>
#include <list>
#include <optional>
#include <utility>

#include <mortar/model_info.hpp>

#include "model/file_kind.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "table.hpp"

struct OrtIoBinding {
  /// Where an output goes: into `buffer` if there is one, and otherwise into a new tensor.
  struct Destination {
    mortar::web::host::WantedOutput output;
    std::optional<mortar::AnyTensor> buffer;
  };

  mortar::NamedValues inputs;
  std::vector<Destination> outputs;
  /// Those of the last run, until they are taken.
  mutable std::vector<mortar::AnyTensor> results;
};

namespace mortar::web {
namespace {

using detail::fail;
using Destination = OrtIoBinding::Destination;

OrtSession* load(std::span<const std::byte> bytes, const host::SessionSettings& settings) {
  const bool has_webgpu = std::ranges::count(settings.providers, "webgpu", &Provider::name) > 0;
  return new OrtSession{host::load_model(bytes, settings), has_webgpu};
}

/// From Emscripten's file system, which onnxruntime-web cannot see.
OrtSession* load_file(const std::filesystem::path& path, host::SessionSettings settings) {
  std::list<std::string> contents;
  const auto read = [&](const std::filesystem::path& file, std::string_view role) {
    return std::as_bytes(std::span(contents.emplace_back(detail::read_file(file, role))));
  };
  const std::span<const std::byte> model = read(path, "model");
  if (!detail::is_ort_format(contents.front())) {
    for (const std::string& name : inspect_model(model).external_files) {
      if (settings.external_files.contains(name)) continue;
      settings.external_files[name] = read(path.parent_path() / name, "external data");
    }
  }
  return load(model, settings);
}

std::vector<AnyTensor> run(const OrtSession& session, const NamedValues& inputs,
                           const std::vector<Destination>& destinations) {
  std::vector<host::WantedOutput> wanted;
  for (const auto& [output, buffer] : destinations) {
    if (!output.device.host_accessible() &&
        std::ranges::count(session.model.gpu_outputs, output.name) == 0) {
      fail(ErrorCode::unsupported, "output \"", output.name,
           "\" cannot stay on the GPU, since WebGPU lacks its type");
    }
    wanted.push_back(output);
  }
  std::vector<AnyTensor> results = host::run(session.model.id, inputs, wanted);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!destinations[i].buffer) continue;
    AnyTensor buffer = *destinations[i].buffer;
    if (buffer.type() != results[i].type() || buffer.shape() != results[i].shape()) {
      fail(ErrorCode::invalid_argument, "output \"", wanted[i].name, "\" is ", describe(results[i]),
           ", but its buffer is ", describe(buffer));
    }
    if (buffer.device().host_accessible()) {
      std::ranges::copy(results[i].bytes(), buffer.bytes().begin());
    } else if (buffer.size() > 0) {
      host::copy(results[i], buffer);
    }
    results[i] = buffer;
  }
  return results;
}

Destination destination_of(const char* name, const OrtValue* buffer) {
  if (buffer == nullptr) return {{name, Device::cpu()}};
  return {{name, buffer->tensor.device()}, buffer->tensor};
}

void bind_output(OrtIoBinding* binding, const Destination& destination) {
  for (Destination& bound : binding->outputs) {
    if (bound.output.name == destination.output.name) {
      bound = destination;
      return;
    }
  }
  binding->outputs.push_back(destination);
}

void add_run_entry(OrtApi& api) {
  api.Run = Checked([](OrtSession* session, const OrtRunOptions* /*options*/,
                       const char* const* input_names, const OrtValue* const* input_values,
                       std::size_t input_count, const char* const* output_names,
                       std::size_t output_count, OrtValue** output_values) {
    NamedValues inputs;
    for (std::size_t i = 0; i < input_count; ++i)
      inputs.set(input_names[i], input_values[i]->tensor);
    std::vector<Destination> destinations(output_count);
    for (std::size_t i = 0; i < output_count; ++i) {
      destinations[i] = destination_of(output_names[i], output_values[i]);
    }
    const std::vector<AnyTensor> results = run(*session, inputs, destinations);
    for (std::size_t i = 0; i < output_count; ++i) {
      if (output_values[i] == nullptr) output_values[i] = new OrtValue{results[i]};
    }
  });
}

void add_binding_entries(OrtApi& api) {
  using Bound = OrtIoBinding*;
  api.CreateIoBinding =
      Checked([](OrtSession* /*session*/, Bound* out) { *out = new OrtIoBinding; });
  api.ReleaseIoBinding = [](Bound binding) { delete binding; };
  api.BindInput = Checked([](Bound binding, const char* name, const OrtValue* value) {
    binding->inputs.set(name, value->tensor);
  });
  api.BindOutput = Checked([](Bound binding, const char* name, const OrtValue* value) {
    bind_output(binding, destination_of(name, value));
  });
  api.BindOutputToDevice =
      Checked([](Bound binding, const char* name, const OrtMemoryInfo* memory) {
        bind_output(binding, {{name, memory->device}});
      });
  api.ClearBoundInputs = [](Bound binding) noexcept { binding->inputs = {}; };
  api.ClearBoundOutputs = [](Bound binding) noexcept { binding->outputs.clear(); };
  // WebGPU has one queue, so whatever reads a buffer comes after what wrote it.
  api.SynchronizeBoundInputs = Checked([](Bound /*binding*/) {});
  api.SynchronizeBoundOutputs = Checked([](Bound /*binding*/) {});
  api.RunWithBinding =
      Checked([](OrtSession* session, auto* /*options*/, const OrtIoBinding* binding) {
        binding->results = run(*session, binding->inputs, binding->outputs);
      });
  api.GetBoundOutputValues = Checked([](const OrtIoBinding* binding, OrtAllocator* allocator,
                                        OrtValue*** out, std::size_t* count) {
    const std::vector<AnyTensor> results = std::exchange(binding->results, {});
    *count = results.size();
    *out = static_cast<OrtValue**>(allocator->Alloc(allocator, *count * sizeof(OrtValue*)));
    for (std::size_t i = 0; i < *count; ++i) (*out)[i] = new OrtValue{results[i]};
  });
}

}  // namespace

void add_session_entries(OrtApi& api) {
  api.CreateSession =
      Checked([](const OrtEnv* /*env*/, const char* path, const OrtSessionOptions* options,
                 OrtSession** out) { *out = load_file(path, *options); });
  api.CreateSessionFromArray = Checked([](const OrtEnv* /*env*/, const void* data, std::size_t size,
                                          const OrtSessionOptions* options, OrtSession** out) {
    *out = load({static_cast<const std::byte*>(data), size}, *options);
  });
  api.ReleaseSession = [](OrtSession* session) {
    host::release_model(session->model.id);
    delete session;
  };
  api.CreateAllocator =
      Checked([](const OrtSession* session, const OrtMemoryInfo* memory, OrtAllocator** out) {
        if (!memory->device.host_accessible() && !session->has_webgpu) {
          fail(ErrorCode::invalid_argument, "the session does not use WebGPU");
        }
        *out = new DeviceAllocator(memory->device);
      });
  add_run_entry(api);
  add_binding_entries(api);
}

}  // namespace mortar::web
