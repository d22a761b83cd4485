#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "session/model_source.hpp"
#include "session/state.hpp"
#include "session/verify.hpp"

namespace mortar::detail {

/// Opens a model on a list of providers and checks the session. When that fails, it finds out
/// whose fault it is: a provider's is a ProviderFailure, and the model's is an Error.
class Attempt {
 public:
  using State = std::shared_ptr<SessionState>;

  /// `is_default` says that the user did not ask for these providers.
  Attempt(const ModelSource& model, const SessionOptions& options,
          const std::vector<Provider>& providers, bool is_default)
      : model_(model), options_(options), providers_(providers), is_default_(is_default) {}

  /// `reference` is made when it is first needed, and serves the later attempts too.
  State open_checked(std::optional<Reference>& reference) const;

 private:
  bool is_stock() const { return providers_.empty() || providers_.front().name == "cpu"; }
  /// The options for a session that is only a means to the real one.
  SessionOptions trial_options(std::vector<Provider> providers) const;
  State open_on_stock_cpu(const SessionOptions& options) const;
  State open_on_providers() const;
  void verify(const State& session, const Reference& reference) const;
  /// The first provider that fails on its own, or else the first.
  std::string blame(const std::function<bool(const State&, const Provider&)>& succeeds_alone) const;
  [[noreturn]] void fail_for_model(const std::string& runtime_says) const;

  const ModelSource& model_;
  const SessionOptions& options_;
  const std::vector<Provider>& providers_;
  bool is_default_;
};

}  // namespace mortar::detail
