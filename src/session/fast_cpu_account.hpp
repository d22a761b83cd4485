#pragma once

#include <vector>

#include "fast_cpu/listener.hpp"
#include "session/explanation.hpp"

namespace mortar::detail {

struct SessionState;

/// What fast-cpu says of a session.
struct FastCpuAccount {
  Explanation on_offer;
  /// The nodes that another provider had already, where one may stand for many.
  std::vector<LeftNodes> not_offered;
  std::optional<PrecisionUse> precision;
};

/// While it lives, what fast-cpu says on this thread goes to the session's `fast_cpu_account`.
class [[nodiscard]] ListenToFastCpu {
 public:
  explicit ListenToFastCpu(SessionState& session);
  ListenToFastCpu(const ListenToFastCpu&) = delete;
  ListenToFastCpu& operator=(const ListenToFastCpu&) = delete;
  ~ListenToFastCpu();

 private:
  fast_cpu::Listen* listen_;
  fast_cpu::Listener listener_;
  const fast_cpu::Listener* outer_ = nullptr;  ///< a log handler may load a model too
};

}  // namespace mortar::detail
