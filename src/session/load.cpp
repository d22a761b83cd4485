#include "session/load.hpp"

#include "model/file_kind.hpp"
#include "runtime/logging.hpp"
#include "session/adapted_model.hpp"
#include "session/attempt.hpp"
#include "session/explanation.hpp"
#include "session/provider_list.hpp"
#include "session/saved_model.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

SessionOptions completed(SessionOptions options, const ModelSource& model) {
  if (options.threads < 0 || options.branch_threads < 0) {
    fail(ErrorCode::invalid_argument, "a thread count is negative; expected 0 or more");
  }
  if (!options.runtime) options.runtime = Runtime::load();
  if (options.name.empty()) options.name = model.name();
  return options;
}

void refuse_unverifiable_strictness(const ModelSource& model, const SessionOptions& options) {
  if (options.strict && model.read(is_ort_format)) {
    fail(ErrorCode::unsupported, "strict mode cannot be applied to ", options.name,
         ": the runtime does not tell where an .ort model's nodes run");
  }
}

void warn_of_load(const SessionOptions& options, const std::string& text) {
  const LogLevel otherwise = options.log_handler ? LogLevel::warning : active_log_level();
  if (options.log_level.value_or(otherwise) <= LogLevel::warning) {
    deliver({LogLevel::warning, "mortar", options.name, {}, text}, &options.log_handler);
  }
}

}  // namespace

std::shared_ptr<SessionState> load_session(const ModelSource& model, const SessionOptions& given) {
  SessionOptions options = completed(given, model);
  ProviderList providers(options);
  AdaptedModel adapted(model, options);
  refuse_unverifiable_strictness(adapted.source(), options);
  std::optional<Reference> reference;
  const SavedModel saved(options.save_optimized);
  options.save_optimized = saved.temporary();

  std::shared_ptr<SessionState> session;
  while (session == nullptr) {
    try {
      const std::vector<Provider>& next = providers.next();
      session =
          Attempt(adapted.source(), options, next, providers.is_default()).open_checked(reference);
    } catch (const ProviderFailure& failure) {
      saved.fail_if_disk_is_full();
      providers.drop(failure.details);
      // The default is no fallback in the report, and a build that lacks it is no news.
      if (providers.is_default() && failure.details.stage != Fallback::Stage::not_in_build) {
        warn_of_load(options, to_string(failure.details));
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_model) throw;
      saved.fail_if_disk_is_full();
      if (!adapted.try_another_way()) throw;
    }
  }

  saved.keep();
  session->report.fallbacks = providers.fallbacks();
  report_on_fast_cpu(*session, providers.why_not_default());
  for (const Fallback& skipped : providers.fallbacks()) warn_of_load(options, to_string(skipped));
  if (adapted.may_saturate()) {
    warn_of_load(options,
                 "the runtime cannot make this model's weights unsigned, so its products of uint8 "
                 "and int8 may saturate");
  }
  return session;
}

}  // namespace mortar::detail
