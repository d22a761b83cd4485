#pragma once

// Which provider took which nodes.

#include "session/state.hpp"

namespace mortar::detail {

/// Fills in `session.report.providers`.
void report_providers(SessionState& session);

/// The operators of the nodes that a provider took, with their counts. Needs node placement.
std::map<std::string, std::size_t> operators_on(const SessionState& session,
                                                std::string_view provider);

}  // namespace mortar::detail
