#pragma once

#include <optional>
#include <string>
#include <vector>

#include <mortar/session_options.hpp>

#include "session/model_source.hpp"

namespace mortar::detail {

/// A model as the runtime is given it: with its external data mapped, and adapted to a system that
/// lacks a locale or whose processor saturates 8-bit products.
class AdaptedModel {
 public:
  /// It changes `options`, here and in `try_another_way`. Their runtime and name are set.
  AdaptedModel(ModelSource model, SessionOptions& options);
  AdaptedModel(const AdaptedModel&) = delete;
  AdaptedModel& operator=(const AdaptedModel&) = delete;

  const ModelSource& source() const { return source_; }

  /// For a load that failed: some runtimes refuse the links in Hugging Face's cache, and their
  /// remedy for 8-bit products keeps some models from loading. False if nothing is left to try.
  bool try_another_way();
  /// Whether that remedy had to be given up.
  bool may_saturate() const { return remedy_ == Remedy::given_up; }

 private:
  enum class Remedy { not_ours, plain, with_unshared_weights, given_up };

  void replace_with(std::optional<std::string> bytes);

  ModelSource source_;
  SessionOptions& options_;
  std::string rewritten_;
  std::vector<MappedFile> mapped_;
  Remedy remedy_ = Remedy::not_ours;
  std::optional<bool> asked_to_fuse_qdq_;
};

}  // namespace mortar::detail
