#include "session/provider_list.hpp"

#include <algorithm>

#include <mortar/providers.hpp>

#include "providers/kind.hpp"
#include "runtime/access.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

bool lists(const std::vector<Provider>& providers, std::string_view name) {
  return std::ranges::count(providers, name, &Provider::name) > 0;
}

/// The session's own providers and then the runtime's, as far as the stock CPU.
std::vector<Provider> providers_to_try(const SessionOptions& options) {
  std::vector<Provider> providers;
  const auto add = [&](Provider provider, bool is_default) {
    provider.name = canonical_name(provider.name);
    const bool unreachable = lists(providers, "cpu");
    if (!unreachable && !lists(providers, provider.name)) {
      providers.push_back(std::move(provider));
    } else if (!is_default) {
      fail(ErrorCode::invalid_argument, "the provider ", provider.name,
           unreachable ? " comes after cpu, which takes every node" : " is listed twice");
    }
  };
  for (const Provider& provider : options.providers) add(provider, false);
  if (options.use_default_providers && !lists(providers, "auto")) {
    for (const Provider& provider : Access::environment(*options.runtime).default_providers())
      add(provider, true);
  }
  if (lists(providers, "auto") && providers.size() > 1) {
    fail(ErrorCode::invalid_argument,
         "the provider auto chooses for itself, so it must stand alone");
  }
  return providers;
}

}  // namespace

ProviderList::ProviderList(const SessionOptions& options)
    : options_(options), default_(FastCpu{}), providers_(providers_to_try(options)) {}

const std::vector<Provider>& ProviderList::next() {
  if (!options_.strict) {
    if (providers_.empty() && why_not_default_.empty()) add_default();
  } else if (std::ranges::all_of(providers_, &Provider::is_cpu)) {
    if (fallbacks_.empty())
      fail(ErrorCode::invalid_argument, "strict mode needs a provider other than the CPU");
    fail(ErrorCode::provider_failed, "cannot run ", options_.name,
         " in strict mode, which refuses the CPU:\n  ", join(fallbacks_, "\n  "));
  }
  return providers_;
}

void ProviderList::add_default() {
  if (options_.optimization == Optimization::none) {
    why_not_default_ = "optimisation is off";
    return;
  }
  providers_.push_back(default_);
  is_default_ = true;
}

void ProviderList::drop(const Fallback& failure) {
  const auto failed = std::ranges::find(providers_, failure.provider, &Provider::name);
  if (failure.provider == default_.name) why_not_default_ = failure.reason;
  if (!is_default_) {
    if (!options_.fallback || failed->required) {
      const bool has_any = options_.runtime->supports(Feature::providers);
      fail(has_any ? ErrorCode::provider_failed : ErrorCode::unsupported, "cannot run ",
           options_.name, " on ", failure.provider, " (", failure.stage, "): ", failure.reason);
    }
    fallbacks_.push_back(failure);
  }
  providers_.erase(failed);
}

std::string ProviderList::why_not_default() const {
  return !why_not_default_.empty() ? why_not_default_ : "other providers were asked for";
}

}  // namespace mortar::detail
