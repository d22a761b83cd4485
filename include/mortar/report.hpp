#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <mortar/export.hpp>

namespace mortar {

/// A provider that was asked for and is not in use.
struct Fallback {
  enum class Stage { unsupported_here, not_in_build, registration, model_load, verification };

  std::string provider;
  Stage stage = Stage::registration;
  std::string reason;
};

struct ProviderUse {
  std::string name;
  /// The nodes that it took, after basic optimisation. Absent before ONNX Runtime 1.24.
  std::optional<std::size_t> nodes;
};

/// What came of asking fast-cpu for a lower precision.
struct PrecisionUse {
  /// "bf16" or "int8".
  std::string requested;
  /// The shares of the model's multiply-adds, from 0 to 1. The rest is exact. Sizes that the model
  /// leaves open are guessed.
  double bf16 = 0;
  double int8 = 0;
  /// Why both shares are zero. Empty if they are not.
  std::string why_exact;
};

/// Where a session runs.
struct Report {
  std::string runtime;
  /// The providers in effect, by priority. The last is "cpu".
  std::vector<ProviderUse> providers;
  std::vector<Fallback> fallbacks;
  /// Why "fast-cpu" is not among the providers. Empty if it is.
  std::string why_not_fast_cpu;
  /// The largest relative error that verification found. Absent if nothing was verified.
  std::optional<double> verified_error;
  /// Absent unless a lower precision was asked for, by an option or by the environment.
  std::optional<PrecisionUse> precision;
};

MORTAR_API std::string_view to_string(Fallback::Stage stage) noexcept;
MORTAR_API std::string to_string(const Fallback& fallback);
MORTAR_API std::string to_string(const PrecisionUse& use);
MORTAR_API std::string to_string(const Report& report);
MORTAR_API std::ostream& operator<<(std::ostream& stream, const Fallback& fallback);
MORTAR_API std::ostream& operator<<(std::ostream& stream, const Report& report);

}  // namespace mortar
