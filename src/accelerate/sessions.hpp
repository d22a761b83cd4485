#pragma once

// Loading a session with fast-cpu, where its options allow that.

#include <onnxruntime_c_api.h>

#include <functional>
#include <span>
#include <string>

namespace mortar::accelerate {

/// What a program did to a set of options, which the runtime has no calls to read back.
struct Notes {
  bool providers = false;
  bool policy = false;
  bool weights = false;
  bool saves_model = false;
  bool unoptimised = false;
  /// Adds the stock CPU provider, which the program asked for first. That is the default, so the
  /// call is held back unless another provider follows, and fast-cpu can go in front.
  std::function<OrtStatus*(OrtSessionOptions*)> add_cpu;
};

void register_fast_cpu(const OrtApi& api, OrtEnv* env);

/// The devices that the program would have without this library. One that registers fast-cpu for
/// itself would otherwise find two, which the runtime refuses to add together.
std::span<const OrtEpDevice* const> without_own(std::span<const OrtEpDevice* const> devices);

using Load = std::function<OrtStatus*(const OrtSessionOptions*)>;

/// Calls `load` with a copy of `options` that has fast-cpu, and failing that with `options`.
/// `notes` is null for options that may have been changed unseen.
OrtStatus* load_session(const OrtApi& api, const OrtEnv* env, const OrtSessionOptions* options,
                        const Notes* notes, const std::string& model, const Load& load);

}  // namespace mortar::accelerate
