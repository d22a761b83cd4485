#include "session/attempt.hpp"

#include <algorithm>
#include <utility>

#include "session/open.hpp"
#include "session/operators.hpp"
#include "session/placement.hpp"
#include "session/probe.hpp"
#include "session/quantized.hpp"
#include "session/text_locale.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace mortar::detail {

Attempt::State Attempt::open_checked(std::optional<Reference>& reference) const {
  State session = open_on_providers();
  check_placement(*session, providers_, options_.strict);
  require_late_libraries(session);
  if (options_.verify && !is_stock()) {
    if (!reference) {
      reference.emplace(open_on_stock_cpu(trial_options({})), *options_.verify,
                        quantizes_its_tensors(model_));
    }
    verify(session, *reference);
  }
  return session;
}

SessionOptions Attempt::trial_options(std::vector<Provider> providers) const {
  SessionOptions options = options_;
  options.providers = std::move(providers);
  options.strict = false;
  options.save_optimized.clear();
  options.profile_prefix.clear();
  options.config.erase("ep.context_enable");
  return options;
}

Attempt::State Attempt::open_on_stock_cpu(const SessionOptions& options) const {
  try {
    return open_session(model_, options);
  } catch (const LoadFailure& failure) {
    fail_for_model(failure.what());
  }
}

Attempt::State Attempt::open_on_providers() const {
  SessionOptions options = options_;
  options.providers = providers_;
  if (is_stock()) return open_on_stock_cpu(options);

  for (const Provider& provider : providers_) {
    const ProviderKind* kind = find_kind(provider.name);
    if (kind == nullptr) continue;
    const std::string conflict(kind->conflict != nullptr ? kind->conflict(options) : "");
    if (!conflict.empty()) {
      throw ProviderFailure({provider.name, Fallback::Stage::registration, conflict});
    }
    if (kind->saves_stock_graph && !options.save_optimized.empty()) {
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
      const bool same = std::string_view(on_cpu.what()) == failure.what() || is_default_;
      fail_for_model(same ? on_cpu.what()
                          : concat(failure.what(), "\n  On the CPU alone: ", on_cpu.what()));
    }
    throw ProviderFailure({blame([](const State&, const Provider&) { return true; }),
                           Fallback::Stage::model_load, failure.what()});
  }
}

void Attempt::verify(const State& session, const Reference& reference) const {
  const auto check = [&](const State& candidate, const std::vector<Provider>& providers) {
    return reference.check(candidate,
                           [&] { return open_session(model_, trial_options(providers)); });
  };
  const Verdict verdict = check(session, providers_);
  if (!verdict.problem.empty()) {
    const auto passes = [&](const State& alone, const Provider& provider) {
      return check(alone, {provider}).problem.empty();
    };
    throw ProviderFailure({blame(passes), Fallback::Stage::verification, verdict.problem});
  }
  session->report.verified_error = verdict.largest_error;
}

std::string Attempt::blame(
    const std::function<bool(const State&, const Provider&)>& succeeds_alone) const {
  const bool several = providers_.size() > (providers_.back().name == "cpu" ? 2 : 1);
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

void Attempt::fail_for_model(const std::string& runtime_says) const {
  std::vector<std::string> external_files;
  try {
    // If the file is damaged, this throws, and names the cause better than the runtime does.
    external_files = model_.inspect().external_files;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
  }
  for (const std::string& file : external_files) {
    if (options_.external_files.contains(file) || !options_.external_initializers.empty()) continue;
    if (model_.path.empty()) {
      fail(ErrorCode::invalid_model, options_.name, " keeps its weights in ", file,
           "; set external_data_folder or external_files");
    }
    require_file(model_.path.parent_path() / from_utf8(file), "the model's external data");
  }
  fail(ErrorCode::invalid_model, options_.runtime->name(), " cannot load ", options_.name, ": ",
       runtime_says, advise_on_operators(runtime_says, options_), advise_on_locale(runtime_says));
}

}  // namespace mortar::detail
