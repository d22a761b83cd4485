#include "session/load.hpp"

#include <algorithm>

#include <mortar/model_info.hpp>

#include "model/file_kind.hpp"
#include "runtime/logging.hpp"
#include "session/adapted_model.hpp"
#include "session/fast_cpu_account.hpp"
#include "session/operators.hpp"
#include "session/placement.hpp"
#include "session/probe.hpp"
#include "session/quantized.hpp"
#include "session/saved_model.hpp"
#include "session/text_locale.hpp"
#include "session/verify.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

using Stage = Fallback::Stage;
using State = std::shared_ptr<SessionState>;

bool has(const std::vector<Provider>& providers, std::string_view name) {
  return std::ranges::count(providers, name, &Provider::name) > 0;
}

/// The session's own providers and then the runtime's, as far as the stock CPU.
std::vector<Provider> providers_to_try(const SessionOptions& options) {
  std::vector<Provider> providers;
  const auto add = [&](Provider provider, bool is_default) {
    provider.name = canonical_name(provider.name);
    const bool unreachable = has(providers, "cpu");
    if (!unreachable && !has(providers, provider.name)) {
      providers.push_back(std::move(provider));
    } else if (!is_default) {
      fail(ErrorCode::invalid_argument, "the provider ", provider.name,
           unreachable ? " comes after cpu, which takes every node" : " is listed twice");
    }
  };
  for (const Provider& provider : options.providers) add(provider, false);
  if (options.use_default_providers && !has(providers, "auto")) {
    for (const Provider& provider : Access::environment(*options.runtime).default_providers())
      add(provider, true);
  }
  if (has(providers, "auto") && providers.size() > 1) {
    fail(ErrorCode::invalid_argument,
         "the provider auto chooses for itself, so it must stand alone");
  }
  return providers;
}

/// Empty if fast-cpu would honour these options.
std::string_view conflict_with_fast_cpu(const SessionOptions& options) {
  if (!options.shared_initializers.empty())
    return "it would make its own copy of the shared initializers";
  if (options.config.contains("ep.context_enable")) return "it makes no compiled model to save";
  return {};
}

SessionOptions completed(SessionOptions options, const ModelSource& model) {
  if (options.threads < 0 || options.branch_threads < 0) {
    fail(ErrorCode::invalid_argument, "a thread count is negative; expected 0 or more");
  }
  if (!options.runtime) options.runtime = Runtime::load();
  if (options.name.empty()) options.name = model.name();
  return options;
}

class Loader {
 public:
  Loader(const ModelSource& model, const SessionOptions& options)
      : options_(completed(options, model)),
        providers_(providers_to_try(options_)),
        adapted_(model, options_) {
    refuse_unverifiable_strictness();
  }

  State load() {
    const SavedModel saved(options_.save_optimized);
    options_.save_optimized = saved.temporary();
    while (true) {
      try {
        add_fast_cpu_by_default();
        const State session = open_checked();
        saved.keep();
        session->report.fallbacks = fallbacks_;
        explain_fast_cpu(*session);
        for (const Fallback& skipped : fallbacks_) warn(to_string(skipped));
        if (adapted_.may_saturate()) {
          warn(
              "the runtime cannot make this model's weights unsigned, so its products of uint8 and "
              "int8 may saturate");
        }
        return session;
      } catch (const ProviderFailure& failure) {
        saved.fail_if_disk_is_full();
        skip(failure.details);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::invalid_model) throw;
        saved.fail_if_disk_is_full();
        if (!adapted_.try_another_way()) throw;
      }
    }
  }

 private:
  void refuse_unverifiable_strictness() const {
    if (options_.strict && model_.read(is_ort_format)) {
      fail(ErrorCode::unsupported, "strict mode cannot be applied to ", options_.name,
           ": the runtime does not tell where an .ort model's nodes run");
    }
  }

  void add_fast_cpu_by_default() {
    if (!providers_.empty() || !why_not_fast_cpu_.empty() || options_.strict) return;
    if (options_.optimization == Optimization::none) {
      why_not_fast_cpu_ = "optimisation is off";
      return;
    }
    providers_.push_back(FastCpu{});
    fast_cpu_is_default_ = true;
  }

  void skip(const Fallback& failure) {
    const auto failed = std::ranges::find(providers_, failure.provider, &Provider::name);
    if (failure.provider == "fast-cpu") why_not_fast_cpu_ = failure.reason;
    if (fast_cpu_is_default_) {
      if (failure.stage != Stage::not_in_build) warn(to_string(failure));
    } else if (!options_.fallback || failed->required) {
      const bool has_any = options_.runtime->supports(Feature::providers);
      fail(has_any ? ErrorCode::provider_failed : ErrorCode::unsupported, "cannot run ",
           options_.name, " on ", failure.provider, " (", failure.stage, "): ", failure.reason);
    } else {
      fallbacks_.push_back(failure);
    }
    providers_.erase(failed);
  }

  /// The options for a session that is only a means to the real one.
  SessionOptions trial_options(std::vector<Provider> providers) const {
    SessionOptions options = options_;
    options.providers = std::move(providers);
    options.strict = false;
    options.save_optimized.clear();
    options.profile_prefix.clear();
    options.config.erase("ep.context_enable");
    return options;
  }

  State open_on_stock_cpu(const SessionOptions& options) const {
    try {
      return open_session(model_, options);
    } catch (const LoadFailure& failure) {
      fail_for_model(failure.what());
    }
  }

  [[noreturn]] void fail_for_model(const std::string& runtime_says) const {
    std::vector<std::string> external_files;
    try {
      external_files =
          model_.inspect().external_files;  // it names a cause better than the runtime does
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
    }
    for (const std::string& file : external_files) {
      if (options_.external_files.contains(file) || !options_.external_initializers.empty())
        continue;
      if (model_.path.empty()) {
        fail(ErrorCode::invalid_model, options_.name, " keeps its weights in ", file,
             "; set external_data_folder or external_files");
      }
      require_file(model_.path.parent_path() / from_utf8(file), "the model's external data");
    }
    fail(ErrorCode::invalid_model, options_.runtime->name(), " cannot load ", options_.name, ": ",
         runtime_says, advise_on_operators(runtime_says, options_), advise_on_locale(runtime_says));
  }

  /// The first provider that fails on its own, or else the first.
  template <class Attempt>
  std::string blame(Attempt succeeds_alone) const {
    const bool several = providers_.size() > (has(providers_, "cpu") ? 2 : 1);
    for (const Provider& provider : providers_) {
      try {
        if (several && !succeeds_alone(open_session(model_, trial_options({provider})), provider))
          return provider.name;
      } catch (const LoadFailure&) {
        return provider.name;
      }
    }
    return providers_.front().name;
  }

  State open_on_providers() const {
    SessionOptions options = options_;
    options.providers = providers_;
    if (providers_.empty() || providers_.front().name == "cpu") return open_on_stock_cpu(options);

    if (has(providers_, "fast-cpu")) {
      if (const auto conflict = conflict_with_fast_cpu(options); !conflict.empty()) {
        throw ProviderFailure({"fast-cpu", Stage::registration, std::string(conflict)});
      }
      if (!options.save_optimized.empty()) {  // a graph with compiled nodes cannot be saved
        SessionOptions saving = trial_options({});
        saving.save_optimized = std::exchange(options.save_optimized, {});
        open_on_stock_cpu(saving);
      }
    }
    try {
      return open_session(model_, options);
    } catch (const LoadFailure& failure) {
      try {
        open_session(model_, trial_options({}));
      } catch (const LoadFailure& on_cpu) {  // a broken model never falls back
        const bool same = std::string_view(on_cpu.what()) == failure.what() || fast_cpu_is_default_;
        fail_for_model(same ? on_cpu.what()
                            : concat(failure.what(), "\n  On the CPU alone: ", on_cpu.what()));
      }
      throw ProviderFailure({blame([](const State&, const Provider&) { return true; }),
                             Stage::model_load, failure.what()});
    }
  }

  /// Fails if the work that was meant for an accelerator would be done by the CPU.
  void check_placement(const SessionState& session) const {
    const std::vector<ProviderUse>& uses = session.report.providers;
    std::size_t on_cpu = 0;
    std::size_t elsewhere = 0;
    for (const ProviderUse& use : uses)
      (is_cpu(use.name) ? on_cpu : elsewhere) += use.nodes.value_or(0);
    const auto accelerator = std::ranges::find_if_not(providers_, is_cpu, &Provider::name);
    if (on_cpu == 0 || accelerator == providers_.end()) return;

    if (options_.strict) {
      auto operators = operators_on(session, "cpu");
      operators.merge(operators_on(session, "fast-cpu"));
      std::vector<std::string> left;
      left.reserve(operators.size());
      for (const auto& [type, count] : operators) left.push_back(concat(count, ' ', type));
      throw ProviderFailure(
          {accelerator->name, Stage::model_load,
           concat("strict mode refuses the nodes that it leaves to the CPU: ", join(left, ", "))});
    }
    if (elsewhere == 0 && accelerator->name != "auto") {
      throw ProviderFailure({accelerator->name, Stage::model_load,
                             concat("it takes none of the model's ", on_cpu, " nodes")});
    }
  }

  State open_checked() {
    if (options_.strict && std::ranges::all_of(providers_, is_cpu, &Provider::name)) {
      if (fallbacks_.empty())
        fail(ErrorCode::invalid_argument, "strict mode needs a provider other than the CPU");
      fail(ErrorCode::provider_failed, "cannot run ", options_.name,
           " in strict mode, which refuses the CPU:\n  ", join(fallbacks_, "\n  "));
    }
    State session = open_on_providers();
    check_placement(*session);
    require_late_libraries(session);
    if (options_.verify && !providers_.empty() && providers_.front().name != "cpu") {
      if (!reference_) {
        reference_.emplace(open_on_stock_cpu(trial_options({})), *options_.verify,
                           quantizes_its_tensors(model_));
      }
      const auto check = [&](const State& candidate, const std::vector<Provider>& providers) {
        return reference_->check(candidate,
                                 [&] { return open_session(model_, trial_options(providers)); });
      };
      const Verdict verdict = check(session, providers_);
      if (!verdict.problem.empty()) {
        const auto passes = [&](const State& alone, const Provider& provider) {
          return check(alone, {provider}).problem.empty();
        };
        throw ProviderFailure({blame(passes), Stage::verification, verdict.problem});
      }
      session->report.verified_error = verdict.largest_error;
    }
    return session;
  }

  void explain_fast_cpu(SessionState& session) const {
    Report& report = session.report;
    const auto use = std::ranges::find(report.providers, "fast-cpu", &ProviderUse::name);
    if (use == report.providers.end()) {
      report.why_not_fast_cpu =
          !why_not_fast_cpu_.empty() ? why_not_fast_cpu_ : "other providers were asked for";
    } else {
      report.why_not_fast_cpu = why_fast_cpu_is_idle(session);
      if (session.fast_cpu_account) report.precision = session.fast_cpu_account->precision;
      if (!report.why_not_fast_cpu.empty()) report.providers.erase(use);
    }
  }

  void warn(const std::string& text) const {
    const LogLevel otherwise = options_.log_handler ? LogLevel::warning : active_log_level();
    if (options_.log_level.value_or(otherwise) <= LogLevel::warning) {
      deliver({LogLevel::warning, "mortar", options_.name, {}, text}, &options_.log_handler);
    }
  }

  SessionOptions options_;
  std::vector<Provider> providers_;
  AdaptedModel adapted_;
  const ModelSource& model_ = adapted_.source();
  std::vector<Fallback> fallbacks_;
  bool fast_cpu_is_default_ = false;
  std::string why_not_fast_cpu_;
  std::optional<Reference> reference_;
};

}  // namespace

State load_session(const ModelSource& model, const SessionOptions& options) {
  return Loader(model, options).load();
}

}  // namespace mortar::detail
