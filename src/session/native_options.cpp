#include "session/native_options.hpp"

#include <algorithm>

#include "accelerate/names.hpp"
#include "runtime/hooked_thread.hpp"
#include "runtime/logging.hpp"
#include "session/backend_limits.hpp"
#include "session/operators.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "value/native_value.hpp"

namespace mortar {
using namespace detail;

SessionOptions SessionOptions::on_cpu() const {
  SessionOptions options = *this;
  std::erase_if(options.providers, [](const Provider& provider) { return !provider.is_cpu(); });
  options.use_default_providers = false;
  options.strict = false;
  options.verify.reset();
  return options;
}

namespace {

/// A backend may lack a call, which matters only if the user asked for more than the default.
void check_if(bool asked_for, const Environment& env, OrtStatus* status) {
  if (asked_for) return env.check(status);
  env.succeeded(status);
}

GraphOptimizationLevel native_level(const Environment& env, Optimization level) {
  switch (level) {
    case Optimization::none: return ORT_DISABLE_ALL;
    case Optimization::basic: return ORT_ENABLE_BASIC;
    case Optimization::extended: return ORT_ENABLE_EXTENDED;
    case Optimization::layout:
      return env.identity.api_version >= 23 ? ORT_ENABLE_LAYOUT : ORT_ENABLE_ALL;
    case Optimization::all: break;
  }
  return ORT_ENABLE_ALL;
}

/// `emplace` leaves the user's own entries in force.
KeyValues config_of(const SessionState& session) {
  const SessionOptions& options = session.options;
  const Tuning& tuning = options.tuning;
  if (!session.env.supports(Feature::tuning)) return {};
  KeyValues config = options.config;
  const auto enable = [&](const char* key, std::optional<bool> on) {
    if (on) config.emplace(key, *on ? "1" : "0");
  };
  const auto disable = [&](const char* key, std::optional<bool> on) {
    if (on) enable(key, !*on);
  };
  disable("session.disable_prepacking", tuning.prepack_weights);
  disable("session.disable_quant_qdq", tuning.fuse_qdq);
  disable("session.disable_double_qdq_remover", tuning.remove_double_qdq);
  enable("session.enable_quant_qdq_cleanup", tuning.clean_up_qdq);
  enable("optimization.enable_gelu_approximation", tuning.approximate_gelu);
  enable("optimization.enable_cast_chain_elimination", tuning.eliminate_cast_chains);
  disable("session.disable_aot_function_inlining", tuning.inline_functions);
  enable("session.use_device_allocator_for_initializers", tuning.weights_outside_arena);
  enable("session.x64quantprecision", tuning.precise_quantized_matmul);
  if (tuning.dynamic_block_base) {
    config.emplace("session.dynamic_block_base", concat(*tuning.dynamic_block_base));
  }
  if (!tuning.disabled_optimizers.empty()) {
    config.emplace("optimization.disable_specified_optimizers",
                   join(tuning.disabled_optimizers, ";"));
  }

  // Through libmortar_onnxruntime too, a session has only the providers in its report.
  enable(accelerate::switch_key, false);
  if (options.use_shared_allocators) enable("session.use_env_allocators", true);
  if (options.flush_denormals) enable("session.set_denormal_as_zero", true);
  if (options.borrow_model_bytes) {
    enable("session.use_ort_model_bytes_directly", true);
    enable("session.use_ort_model_bytes_for_initializers", true);
  }
  if (session.env.supports(Feature::node_placement)) {
    enable("session.record_ep_graph_assignment_info", true);
  } else if (options.strict) {
    enable("session.disable_cpu_ep_fallback", true);
  }
  if (options.threads > 1 || options.branch_threads > 1) {
    enable("session.intra_op.allow_spinning", options.spin);
    enable("session.inter_op.allow_spinning", options.spin);
    enable("session.force_spinning_stop", true);
  }
  return config;
}

/// Afterwards `options.threads` is zero only for a session on the shared pool.
void set_threads(SessionState& session, OrtSessionOptions* native) {
  const Environment& env = session.env;
  const OrtApi& api = env.api;
  SessionOptions& options = session.options;
  const bool same_float_mode = !options.flush_denormals || env.pool().flush_denormals;
  if (options.threads == 0 && options.branch_threads <= 1 && same_float_mode &&
      !options.on_thread_start && env.has_shared_pool()) {
    env.check(api.DisablePerSessionThreads(native));
    session.has_threads = env.pool().threads > 1;
    session.flushes_denormals = env.pool().flush_denormals;
    return;
  }
  if (options.threads == 0) options.threads = env.pool().threads;
  check_if(options.threads > 1, env, api.SetIntraOpNumThreads(native, options.threads));
  if (options.branch_threads > 1) {
    env.check(api.SetSessionExecutionMode(native, ORT_PARALLEL));
    env.check(api.SetInterOpNumThreads(native, options.branch_threads));
  }
  if (options.on_thread_start) {
    env.require(Feature::tuning, "on_thread_start");
    env.check(api.SessionOptionsSetCustomCreateThreadFn(native, start_hooked_thread));
    env.check(api.SessionOptionsSetCustomThreadCreationOptions(native, &options.on_thread_start));
    env.check(api.SessionOptionsSetCustomJoinThreadFn(native, join_hooked_thread));
  }
  // Another backend may do its work on a thread of its own even when it has only one.
  session.has_threads = options.threads > 1 || options.branch_threads > 1 || env.is_other_backend();
  session.flushes_denormals = options.flush_denormals;
}

void set_logging(const SessionState& session, OrtSessionOptions* native) {
  const Environment& env = session.env;
  const OrtApi& api = env.api;
  const SessionOptions& options = session.options;
  env.succeeded(api.SetSessionLogId(native, session.name.c_str()));
  LogLevel level = active_log_level();
  if (options.log_handler) {
    level = std::min(level, LogLevel::warning);
    env.check(api.SetUserLoggingFunction(native, forward_runtime_log,
                                         const_cast<LogHandler*>(&options.log_handler)));
  }
  env.succeeded(
      api.SetSessionLogSeverityLevel(native, static_cast<int>(options.log_level.value_or(level))));
  if (options.log_verbosity != 0)
    env.check(api.SetSessionLogVerbosityLevel(native, options.log_verbosity));
  if (!options.profile_prefix.empty()) {
    // The runtime would say nothing, and write nothing.
    const auto folder = std::filesystem::absolute(options.profile_prefix).parent_path();
    if (!std::filesystem::is_directory(folder)) {
      fail(ErrorCode::not_found, "the profile's folder ", folder, " does not exist");
    }
    env.check(api.EnableProfiling(native, options.profile_prefix.c_str()));
  }
}

void set_graph_options(const SessionState& session, OrtSessionOptions* native) {
  const Environment& env = session.env;
  const OrtApi& api = env.api;
  const SessionOptions& options = session.options;
  check_if(options.optimization != Optimization::all, env,
           api.SetSessionGraphOptimizationLevel(native, native_level(env, options.optimization)));
  for (const auto& [name, size] : options.dimensions) {
    env.check(api.AddFreeDimensionOverrideByName(native, name.c_str(), size));
  }
  for (const auto& [denotation, size] : options.denoted_dimensions) {
    env.check(api.AddFreeDimensionOverride(native, denotation.c_str(), size));
  }
  if (options.deterministic) env.check(api.SetDeterministicCompute(native, true));
  if (!options.cpu_arena) env.check(api.DisableCpuMemArena(native));
  if (!options.memory_pattern) env.check(api.DisableMemPattern(native));
}

void add_weights(SessionState& session, OrtSessionOptions* native) {
  const Environment& env = session.env;
  const OrtApi& api = env.api;
  const auto keep = [&](const Value& value) -> const OrtValue* {
    return session.initializer_values.emplace_back(to_native(env, value.tensor())).get();
  };
  for (const auto& [name, value] : session.options.shared_initializers) {
    env.check(api.AddInitializer(native, name.c_str(), keep(value)));
  }
  for (const auto& [name, value] : session.options.external_initializers) {
    const char* text = name.c_str();
    const OrtValue* tensor = keep(value);
    env.check(api.AddExternalInitializers(native, &text, &tensor, 1));
  }
  for (const auto& [name, bytes] : session.options.external_files) {
    env.require(Feature::external_files_in_memory);
    const std::filesystem::path path = from_utf8(name);
    const ORTCHAR_T* text = path.c_str();
    auto* data = const_cast<char*>(reinterpret_cast<const char*>(bytes.data()));
    const std::size_t size = bytes.size();
    env.check(api.AddExternalInitializersFromFilesInMemory(native, &text, &data, &size, 1));
  }
}

void add_operators(const SessionState& session, OrtSessionOptions* native) {
  const Environment& env = session.env;
  for (const std::filesystem::path& library : session.options.operator_libraries) {
    require_file(library, "operator library");
    const std::filesystem::path path = std::filesystem::absolute(library);
    if (OrtStatus* status = env.api.RegisterCustomOpsLibrary_V2(native, path.c_str())) {
      fail(ErrorCode::invalid_argument, "cannot load the operator library ", library, ": ",
           env.to_error(status, ErrorCode::invalid_argument).what());
    }
  }
  if (session.options.built_in_extensions) {
    env.check(env.api.EnableOrtCustomOps(native), ErrorCode::unsupported);
  }
}

void adjust_for_providers(SessionOptions& options) {
  for (Provider& provider : options.providers) {
    const ProviderKind* kind = find_kind(provider.name);
    if (kind != nullptr && kind->adjust != nullptr) kind->adjust(options, provider.options);
  }
}

}  // namespace

Owned<OrtSessionOptions> detail::make_native_options(SessionState& session,
                                                     const ModelSource& model) {
  Environment& env = session.env;
  const OrtApi& api = env.api;
  adjust_for_providers(session.options);
  if (env.is_other_backend()) require_options(session);
  auto native = env.make(api.ReleaseSessionOptions, api.CreateSessionOptions);
  set_threads(session, native.get());
  set_logging(session, native.get());
  set_graph_options(session, native.get());
  add_weights(session, native.get());
  add_own_operators(session, model, native.get());
  add_operators(session, native.get());
  for (const auto& [key, value] : config_of(session)) {
    env.check(api.AddSessionConfigEntry(native.get(), key.c_str(), value.c_str()));
  }
  for (const Provider& provider : session.options.providers) {
    const ActiveProvider& active =
        session.providers.emplace_back(append_provider(env, native.get(), provider));
    session.concurrent &= active.concurrent;
    session.accelerated |= !is_cpu(active.name);
  }
  if (session.options.configure_native) session.options.configure_native(api, native.get());
  return native;
}

}  // namespace mortar
