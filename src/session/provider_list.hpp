#pragma once

#include <string>
#include <vector>

#include <mortar/report.hpp>
#include <mortar/session_options.hpp>

namespace mortar::detail {

/// The providers that a load has yet to give up on, and what became of the others.
class ProviderList {
 public:
  /// Throws if they cannot be asked for together. The runtime and the name of `options` are set.
  explicit ProviderList(const SessionOptions& options);

  /// Those for the next attempt, with canonical names. Where none is left, that is fast-cpu, once.
  /// Throws if strict mode has nothing but the CPU.
  const std::vector<Provider>& next();
  /// Whether fast-cpu is being tried without having been asked for.
  bool is_default() const { return is_default_; }

  /// Gives up on a provider, or throws if the options do not allow that.
  void drop(const Fallback& failure);

  /// Those that were asked for and dropped.
  const std::vector<Fallback>& fallbacks() const { return fallbacks_; }
  /// The reason to give if the session turns out to lack fast-cpu.
  std::string why_not_default() const;

 private:
  void add_default();

  const SessionOptions& options_;
  const Provider default_;
  std::vector<Provider> providers_;
  std::vector<Fallback> fallbacks_;
  bool is_default_ = false;
  std::string why_not_default_;
};

}  // namespace mortar::detail
