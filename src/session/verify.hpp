#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "session/state.hpp"

namespace mortar::detail {

struct Verdict {
  double largest_error = 0;
  /// Empty if every output agreed.
  std::string problem;
};

/// The stock CPU provider's outputs for the verification's samples.
class Reference {
 public:
  Reference(const std::shared_ptr<SessionState>& stock, const Verification& verification,
            bool is_quantized);

  /// A captured graph is tied to the shapes and memory of its first run. So for a candidate that
  /// captures one, each sample goes to a session of its own, from `open_another`.
  Verdict check(const std::shared_ptr<SessionState>& candidate,
                const std::function<std::shared_ptr<SessionState>()>& open_another) const;

 private:
  std::vector<NamedValues> samples_;
  std::vector<Outputs> expected_;
  double tolerance_;
  bool is_quantized_;
};

}  // namespace mortar::detail
