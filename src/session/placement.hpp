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

/// The operators of the nodes that a provider took, with their counts. Needs node placement.
std::map<std::string, std::size_t> operators_on(const SessionState& session,
                                                std::string_view provider);

}  // namespace mortar::detail
