#pragma once

// What fast-cpu took of a model, and why it left the rest. What is exported here serves the
// command, and is no part of the public API.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <mortar/session.hpp>

namespace mortar::detail {

struct SessionState;

/// Nodes by operator: "Conv", "com.microsoft::Gelu".
using OperatorCounts = std::map<std::string, std::size_t>;

struct LeftNodes {
  std::string op;
  std::size_t count = 0;
  std::string reason;
};

struct Explanation {
  std::vector<OperatorCounts> parts;
  std::vector<LeftNodes> left;
};

/// The nodes that are left for one reason.
struct LeftGroup {
  std::string reason;
  std::size_t nodes = 0;
  OperatorCounts operators;
};

/// Its counts add up to the report's, where that has any. Absent if fast-cpu never saw the model
/// and the runtime does not list its nodes.
MORTAR_API std::optional<Explanation> explain(const Session& session);

/// The largest group comes first.
MORTAR_API std::vector<LeftGroup> group_by_reason(const std::vector<LeftNodes>& left);

/// "12 Conv", the most frequent first.
MORTAR_API std::vector<std::string> list_by_count(const OperatorCounts& operators);

/// Completes the report with fast-cpu's precision or with why it is not in use, which is
/// `why_absent` if the session lacks it. If it took no node, it leaves the report's providers.
void report_on_fast_cpu(SessionState& session, std::string why_absent);

}  // namespace mortar::detail
