#include "session/open.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "model/interface.hpp"
#include "session/backend_limits.hpp"
#include "session/native_options.hpp"
#include "support/files.hpp"
#include "support/float_mode.hpp"
#include "support/text.hpp"
#include "value/native_memory.hpp"
#include "value/native_value.hpp"

namespace mortar::detail {
namespace fs = std::filesystem;
namespace {

/// Has the runtime write the optimised model under a temporary name, until it is kept.
class SavedModel {
 public:
  SavedModel(const SessionState& session, OrtSessionOptions* native)
      : path_(session.options.save_optimized) {
    if (path_.empty()) return;
    temporary_ = temporary_beside(path_);
    if (!std::ofstream(temporary_)) {  // the runtime would report this as a fault of the model
      fail(ErrorCode::io, "cannot write ", path_, ": ", std::generic_category().message(errno));
    }
    session.env.check(session.env.api.SetOptimizedModelFilePath(native, temporary_.c_str()));
  }
  SavedModel(const SavedModel&) = delete;
  SavedModel& operator=(const SavedModel&) = delete;
  ~SavedModel() {
    std::error_code already_kept;
    if (!temporary_.empty()) fs::remove(temporary_, already_kept);
  }

  void keep() const {
    std::error_code error;
    if (!path_.empty()) fs::rename(temporary_, path_, error);
    if (error) fail(ErrorCode::io, "cannot write ", path_, ": ", error.message());
  }

 private:
  fs::path path_;
  fs::path temporary_;
};

OrtStatus* create(const SessionState& session, const ModelSource& model,
                  const OrtSessionOptions* native, OrtSession** created) {
  const OrtApi& api = session.env.api;
  OrtEnv* env = session.env.handle();
  OrtPrepackedWeightsContainer* weights = shared_weights_of(session);
  if (!model.path.empty()) {
    if (weights == nullptr) return api.CreateSession(env, model.path.c_str(), native, created);
    return api.CreateSessionWithPrepackedWeightsContainer(env, model.path.c_str(), native, weights,
                                                          created);
  }
  const auto [data, size] = std::pair(model.bytes.data(), model.bytes.size());
  if (weights == nullptr) return api.CreateSessionFromArray(env, data, size, native, created);
  return api.CreateSessionFromArrayWithPrepackedWeightsContainer(env, data, size, native, weights,
                                                                 created);
}

void load(SessionState& session, const ModelSource& model, OrtSessionOptions* native) {
  const Environment& env = session.env;
  const std::stop_callback on_stop(session.options.stop, [&] {
    if (!env.supports(Feature::cancel_load)) return;
    env.succeeded(env.api.SessionOptionsSetLoadCancellationFlag(native, true));
  });
  const SavedModel saved(session, native);
  const FlushDenormals mode(session.options.flush_denormals);
  OrtSession* created = nullptr;
  OrtStatus* status = create(session, model, native, &created);
  session.handle = {created, {env.api.ReleaseSession}};
  // With no provider to blame, this is an operator or a type that the backend lacks.
  const bool lacking = status != nullptr && !env.supports(Feature::providers) &&
                       env.api.GetErrorCode(status) == ORT_NOT_IMPLEMENTED;
  const std::string problem = status ? env.to_error(status, ErrorCode::invalid_model).what() : "";
  if (session.options.stop.stop_requested()) {
    fail(ErrorCode::cancelled, "loading ", session.name, " was cancelled");
  }
  if (lacking) {
    fail(ErrorCode::unsupported, env.identity.name, " cannot load ", session.name, ": ", problem);
  }
  if (status != nullptr) throw LoadFailure(problem);
  saved.keep();
}

template <class Count, class Name, class Type>
std::vector<ValueInfo> read_signature(const SessionState& session, Count count, Name name,
                                      Type type) {
  const Environment& env = session.env;
  const OrtSession* handle = session.handle.get();
  std::vector<ValueInfo> values(env.get<std::size_t>(count, handle));
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = {env.get_text(name, handle, i),
                 read_type(env, env.make(env.api.ReleaseTypeInfo, type, handle, i).get())};
  }
  return values;
}

void read_signatures(SessionState& session) {
  const OrtApi& api = session.env.api;
  session.inputs = read_signature(session, api.SessionGetInputCount, api.SessionGetInputName,
                                  api.SessionGetInputTypeInfo);
  session.outputs = read_signature(session, api.SessionGetOutputCount, api.SessionGetOutputName,
                                   api.SessionGetOutputTypeInfo);
  std::size_t count = 0;
  if (session.env.succeeded(
          api.SessionGetOverridableInitializerCount(session.handle.get(), &count))) {
    session.overridable = read_signature(session, api.SessionGetOverridableInitializerCount,
                                         api.SessionGetOverridableInitializerName,
                                         api.SessionGetOverridableInitializerTypeInfo);
  }
}

/// Other backends have no metadata, drop the names of axes and list weights as inputs.
void describe_from_file(SessionState& session, const ModelSource& model) {
  std::optional<ModelInterface> declared = model.read(read_interface);
  if (!declared) return;
  session.inputs = std::move(declared->inputs);
  session.outputs = std::move(declared->outputs);
  session.metadata = std::move(declared->metadata);
  require_value_kinds(session);
}

/// Calls `visit(provider, nodes)` for each part of the graph.
template <class Visit>
void for_each_placement(const SessionState& session, Visit visit) {
  const Environment& env = session.env;
  const OrtEpAssignedSubgraph* const* parts = nullptr;
  const auto count =
      env.get<std::size_t>(env.api.Session_GetEpGraphAssignmentInfo, session.handle.get(), &parts);
  for (const OrtEpAssignedSubgraph* part : std::span(parts, count)) {
    const OrtEpAssignedNode* const* nodes = nullptr;
    const auto node_count = env.get<std::size_t>(env.api.EpAssignedSubgraph_GetNodes, part, &nodes);
    visit(canonical_name(env.get<const char*>(env.api.EpAssignedSubgraph_GetEpName, part)),
          std::span(nodes, node_count));
  }
}

void report_providers(SessionState& session) {
  std::vector<ProviderUse>& uses = session.report.providers;
  for (const ActiveProvider& provider : session.providers) {
    if (provider.name != "cpu") uses.push_back({provider.name});
  }
  uses.push_back({"cpu"});
  if (!session.env.supports(Feature::node_placement)) return;

  std::vector<ProviderUse> counted = uses;
  std::erase_if(counted, [](const ProviderUse& use) { return use.name == "auto"; });
  for (ProviderUse& use : counted) use.nodes = 0;
  bool any_placed = false;
  for_each_placement(session, [&](const std::string& provider, auto nodes) {
    auto use = std::ranges::find_if(counted,
                                    [&](auto& each) { return same_provider(provider, each.name); });
    if (use == counted.end()) use = counted.insert(counted.end() - 1, {provider, 0});
    *use->nodes += nodes.size();
    any_placed = true;
  });
  // An .ort model was placed when it was saved, and the runtime then records nothing.
  if (any_placed) uses = std::move(counted);
}

bool can_allocate_on(const SessionState& session, Device device) {
  const Environment& env = session.env;
  try {
    env.make(env.api.ReleaseAllocator, env.api.CreateAllocator, session.handle.get(),
             memory_info_of(env, device));
    return true;
  } catch (const Error&) {  // also where an older runtime does not know the memory's name
    return false;
  }
}

void find_devices(SessionState& session) {
  for (const ActiveProvider& provider : session.providers) {
    for (const Device device : provider.devices) {
      const bool is_new =
          std::ranges::count(session.devices, device) == 0 && device != Device::cpu();
      if (is_new && can_allocate_on(session, device)) session.devices.push_back(device);
    }
  }
  session.devices.push_back(Device::cpu());
}

}  // namespace

std::shared_ptr<SessionState> open_session(const ModelSource& model,
                                           const SessionOptions& options) {
  auto session = std::make_shared<SessionState>(*options.runtime);
  Environment& env = session->env;
  session->name = options.name;
  session->options = options;
  session->options.verify.reset();
  if (env.is_other_backend()) describe_from_file(*session, model);
  try {
    load(*session, model, make_native_options(*session, model).get());
  } catch (const LoadFailure& failure) {
    // Another part of the program started this runtime first, and without a shared pool.
    const bool no_pool = std::string_view(failure.what()).find("CreateEnvWithGlobalThreadPools") !=
                         std::string_view::npos;
    if (!no_pool || !env.has_shared_pool()) throw;
    env.forget_shared_pool();
    return open_session(model, options);
  }
  session->options.external_files.clear();
  if (!session->metadata) read_signatures(*session);
  session->report.runtime = env.identity.name;
  report_providers(*session);
  find_devices(*session);
  OrtRunOptions* run_options = nullptr;
  env.succeeded(env.api.CreateRunOptions(&run_options));
  session->default_run_options = {run_options, {env.api.ReleaseRunOptions}};
  return session;
}

std::map<std::string, std::size_t> operators_on(const SessionState& session,
                                                std::string_view provider) {
  std::map<std::string, std::size_t> operators;
  for_each_placement(session, [&](const std::string& name, auto nodes) {
    if (name != provider) return;
    for (const OrtEpAssignedNode* node : nodes) {
      ++operators[session.env.get<const char*>(session.env.api.EpAssignedNode_GetOperatorType,
                                               node)];
    }
  });
  return operators;
}

}  // namespace mortar::detail
