#pragma once

#include <string>
#include <vector>

#include <mortar/report.hpp>

#include "providers/kind.hpp"

namespace mortar::detail {

/// Thrown inside a load, which decides whether it is an error or a fallback.
struct ProviderFailure : std::exception {
  explicit ProviderFailure(Fallback what_failed) : details(std::move(what_failed)) {}
  const char* what() const noexcept override { return details.reason.c_str(); }

  Fallback details;
};

/// A provider that registered.
struct ActiveProvider {
  std::string name;
  bool concurrent = false;
  /// The memory that it may have. Whether it does is known once the session exists.
  std::vector<Device> devices;
};

/// Whether the name that the runtime reports is the provider that was asked for.
bool same_provider(std::string_view runtime_name, std::string_view asked);

/// Appends a provider, whose name is canonical, to the options. Throws ProviderFailure.
ActiveProvider append_provider(Environment& env, OrtSessionOptions* session,
                               const Provider& provider);

}  // namespace mortar::detail
