#pragma once

#include <cstdint>
#include <memory>

#include <mortar/session.hpp>

namespace mortar {

struct LoopOptions {
  /// From each output to the input that it feeds in the next run. Empty pairs them by the usual
  /// names: "present…" with "past_key_values…" or "past…".
  KeyValues pairs{};
  /// First values, by the input's name. Any other starts as zeros, or empty if it has a length.
  NamedValues start{};
  /// Gives each cache one buffer of this length, as both past and present, so that no run copies
  /// it. Only for a model that is made for that, as with GroupQueryAttention. Zero lets them grow.
  std::int64_t capacity = 0;
};

/// Runs a model that has state, such as a decoder's cache or a recurrent network's memory, and
/// carries that from each run to the next on the session's device. It is for one thread at a time.
class MORTAR_API Loop {
 public:
  explicit Loop(const Session& session, const LoopOptions& options = {});
  /// The copy goes on from the same state, on its own.
  Loop(const Loop& other);
  Loop(Loop&& other) noexcept;
  Loop& operator=(Loop other) noexcept;
  ~Loop();

  /// Takes the inputs that are not carried, and returns the outputs that are not, or those that
  /// `options` names. A carried input that is given by name replaces its state. A merged decoder's
  /// "use_cache_branch" is set for you. A run that fails can be repeated.
  Outputs run(Inputs inputs, const RunOptions& options = {});

  /// Goes back to the start.
  void reset() noexcept;

  /// What the next run will read, by the input's name; nothing before the first run. These are the
  /// loop's own tensors, so do not write to them.
  NamedValues state() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mortar
