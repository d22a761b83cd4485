#include "session/verify.hpp"

#include <algorithm>

#include "support/quantized_rounding.hpp"
#include "support/text.hpp"

namespace mortar::detail {

Reference::Reference(const std::shared_ptr<SessionState>& stock, const Verification& verification,
                     bool is_quantized)
    : samples_(verification.samples),
      tolerance_(verification.tolerance),
      is_quantized_(is_quantized) {
  const auto session = Access::wrap<Session>(stock);
  if (samples_.empty()) samples_.push_back(random_inputs(session.inputs(), verification.random));
  try {
    for (const NamedValues& sample : samples_) expected_.push_back(session.run(sample));
  } catch (const Error& error) {
    fail(ErrorCode::invalid_argument, "verification needs inputs that the CPU can run; give it ",
         verification.samples.empty() ? "samples or shapes: " : "other samples: ", error.what());
  }
}

Verdict Reference::check(const std::shared_ptr<SessionState>& candidate,
                         const std::function<std::shared_ptr<SessionState>()>& open_another) const {
  auto session = Access::wrap<Session>(candidate);
  const double tolerance = tolerance_for(tolerance_, is_quantized_, candidate->report);
  Verdict verdict;
  try {
    // Twice, because some faults show only once a provider reuses its buffers or a captured graph.
    for (std::size_t turn = 0; turn < 2 * samples_.size(); ++turn) {
      const std::size_t sample = turn / 2;
      if (candidate->captured && turn % 2 == 0) session = Access::wrap<Session>(open_another());
      const Outputs actual = session.run(samples_[sample]);
      for (const OutputDifference& output : compare_outputs(expected_[sample], actual, tolerance)) {
        if (!output.problem.empty())
          return {0, concat("output \"", output.name, "\" ", output.problem)};
        verdict.largest_error = std::max(verdict.largest_error, output.relative_error);
      }
    }
  } catch (const std::exception& error) {
    verdict.problem = error.what();
  }
  return verdict;
}

}  // namespace mortar::detail
