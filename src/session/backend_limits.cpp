#include "session/backend_limits.hpp"

#include "support/text.hpp"

namespace mortar::detail {
namespace {

bool is_set(const Tuning& tuning) {
  return tuning.prepack_weights || tuning.fuse_qdq || tuning.remove_double_qdq ||
         tuning.clean_up_qdq || tuning.approximate_gelu || tuning.eliminate_cast_chains ||
         tuning.inline_functions || tuning.weights_outside_arena ||
         tuning.precise_quantized_matmul || tuning.dynamic_block_base ||
         !tuning.disabled_optimizers.empty();
}

}  // namespace

// Options that only turn off an arena, spinning or a log hold already where there is none.
void require_options(const SessionState& session) {
  const SessionOptions& options = session.options;
  const auto need = [&](bool asked_for, const char* option, Feature feature) {
    if (asked_for) session.env.require(feature, concat("the option ", option));
  };
  need(options.threads > 1, "threads", Feature::thread_count);
  need(options.optimization != Optimization::all, "optimization", Feature::optimization_level);
  need(!options.profile_prefix.empty(), "profile_prefix", Feature::profiling);
  need(!options.operators.empty(), "operators", Feature::custom_operators);
  need(!options.operator_libraries.empty(), "operator_libraries", Feature::custom_operators);
  need(options.built_in_extensions, "built_in_extensions", Feature::custom_operators);
  need(!options.save_optimized.empty(), "save_optimized", Feature::tuning);
  need(!options.dimensions.empty(), "dimensions", Feature::tuning);
  need(!options.denoted_dimensions.empty(), "denoted_dimensions", Feature::tuning);
  need(options.branch_threads > 1, "branch_threads", Feature::tuning);
  need(options.flush_denormals, "flush_denormals", Feature::tuning);
  need(options.strict && !session.env.supports(Feature::node_placement), "strict", Feature::tuning);
  need(options.deterministic, "deterministic", Feature::tuning);
  need(options.use_shared_allocators, "use_shared_allocators", Feature::tuning);
  need(!options.shared_initializers.empty(), "shared_initializers", Feature::tuning);
  need(!options.external_initializers.empty(), "external_initializers", Feature::tuning);
  need(options.shared_weights.has_value(), "shared_weights", Feature::tuning);
  need(options.borrow_model_bytes, "borrow_model_bytes", Feature::tuning);
  need(is_set(options.tuning), "tuning", Feature::tuning);
  need(!options.config.empty(), "config", Feature::tuning);
}

void require_value_kinds(const SessionState& session) {
  for (const auto* values : {&session.inputs, &session.outputs}) {
    for (const ValueInfo& value : *values) {
      const ValueType& type = value.type;
      const auto need = [&](Feature feature) {
        session.env.require(feature, concat('"', value.name, "\" (", type, ") of ", session.name));
      };
      if (type.kind != ValueKind::tensor || type.optional) need(Feature::sequences);
      if (type.element == ElementType::string) need(Feature::strings);
    }
  }
}

bool backend_lacks(const Environment& env, const OrtStatus* status) {
  return status != nullptr && !env.supports(Feature::providers) &&
         env.api.GetErrorCode(status) == ORT_NOT_IMPLEMENTED;
}

bool cannot_start(const SessionState& session, const OrtStatus* status) {
  // A provider may give the same code for an engine of its own.
  const std::vector<Provider>& providers = session.options.providers;
  return status != nullptr && (providers.empty() || providers.front().name == "cpu") &&
         session.env.api.GetErrorCode(status) == ORT_ENGINE_ERROR;
}

bool lacks_shared_pool(const Environment& env, const OrtStatus* status) {
  // The runtime has no code for this, but its message names the call that was not made.
  return status != nullptr &&
         std::string_view(env.api.GetErrorMessage(status)).find("CreateEnvWithGlobalThreadPools") !=
             std::string_view::npos;
}

}  // namespace mortar::detail
