#pragma once

// How the provider tells the program that loads a model what it took, and why it left the rest.
// The runtime has no call for that. The types are plain, since the compilers may differ.

#include <cmath>
#include <cstddef>
#include <string>

namespace mortar::fast_cpu {

/// As the runtime lists the provider.
constexpr const char* provider_name = "MortarFastCpu";

/// Nodes of one operator that fared alike.
struct Tally {
  const char* op;  ///< "Conv", "com.microsoft::Gelu"
  std::size_t count;
  const char* reason;  ///< why they are left; null if they are in a part
  std::size_t part;    ///< counted from 0
  bool offered;        ///< false if another provider had them already
};

/// What came of asking for a lower precision.
struct PrecisionTally {
  const char* requested;  ///< "bf16" or "int8"
  double bf16;            ///< the estimated share of the model's multiply-adds, as is the next
  double int8;
  const char* why_exact;  ///< null if either has a share
};

inline std::string describe(const PrecisionTally& tally) {
  if (tally.why_exact != nullptr) {
    return std::string("exact and not ") + tally.requested + ", since " + tally.why_exact;
  }
  const auto share = [](double part, const char* name) {
    return part > 0 ? std::to_string(std::lround(100 * part)) + "% in " + name + ", " : "";
  };
  return "multiply-adds: " + share(tally.int8, "int8") + share(tally.bf16, "bf16") +
         std::to_string(std::lround(100 * (1 - tally.int8 - tally.bf16))) + "% exact";
}

struct Listener {
  /// Each call gives all that is known so far, and replaces the one before.
  void (*hear)(void* context, const Tally* tallies, std::size_t count) noexcept = nullptr;
  void* context = nullptr;
  /// Optional. It follows each call of `hear`, if a lower precision was asked for.
  void (*hear_precision)(void* context, const PrecisionTally& tally) noexcept = nullptr;
};

/// Sets who hears of the sessions that this thread loads, and returns who did. Null is nobody.
/// The runtime chooses and compiles parts on the thread that loads, so loads share nothing.
using Listen = const Listener*(const Listener* listener);
/// The library exports it under this name, which must change if these types do.
constexpr const char* listen_symbol = "MortarFastCpuListen";

}  // namespace mortar::fast_cpu
