#pragma once

// Which provider took which nodes.

#include "session/explanation.hpp"
#include "session/state.hpp"

namespace mortar::detail {

/// Fills in `session.report.providers`.
void report_providers(SessionState& session);

struct PlacedPart {
  std::string provider;
  OperatorCounts operators;
};

/// Empty if the runtime does not tell. Each node that is not fused with others is a part.
std::vector<PlacedPart> placed_parts(const SessionState& session);

/// Throws ProviderFailure if the work that was meant for an accelerator among `providers` would be
/// done by the CPU: all of it, or with `strict` any.
void check_placement(const SessionState& session, const std::vector<Provider>& providers,
                     bool strict);

}  // namespace mortar::detail
