#include "session/explanation.hpp"

#include <algorithm>

#include "session/fast_cpu_account.hpp"
#include "session/placement.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

constexpr std::size_t most_reasons_in_summary = 3;
constexpr std::size_t most_operators_in_summary = 3;

bool has_fast_cpu(const SessionState& session) {
  return session.fast_cpu_account != nullptr ||
         std::ranges::count(session.providers, "fast-cpu", &ActiveProvider::name) > 0;
}

bool comes_before_fast_cpu(const SessionState& session, const std::string& provider) {
  const auto end = std::ranges::find(session.providers, "fast-cpu", &ActiveProvider::name);
  return std::any_of(session.providers.begin(), end, [&](const ActiveProvider& earlier) {
    return same_provider(provider, earlier.name);
  });
}

/// Gives nodes of the runtime's list the reasons that fast-cpu has for their operator.
void add_reasons(std::vector<LeftNodes>& left, OperatorCounts nodes,
                 const FastCpuAccount* account) {
  if (account != nullptr) {
    for (const LeftNodes& said : account->on_offer.left) {
      std::size_t& unexplained = nodes[said.op];
      const std::size_t count = std::min(unexplained, said.count);
      if (count > 0) left.push_back({said.op, count, said.reason});
      unexplained -= count;
    }
  }
  const char* otherwise = account != nullptr
                              ? "the runtime did not offer it to fast-cpu"
                              : "fast-cpu's library is of another version or was registered "
                                "without Mortar, so it gives its reasons only in the log";
  for (const auto& [op, count] : nodes) {
    if (count > 0) left.push_back({op, count, otherwise});
  }
}

/// The runtime's list decides the counts, as it does the report's.
Explanation explain_placement(const SessionState& session, std::vector<PlacedPart> placed) {
  Explanation explanation;
  std::map<std::string, OperatorCounts> by_provider;
  for (auto& [provider, operators] : placed) {
    if (provider == "fast-cpu") {
      explanation.parts.push_back(std::move(operators));
      continue;
    }
    for (const auto& [op, count] : operators) by_provider[provider][op] += count;
  }
  OperatorCounts declined;
  for (const auto& [provider, operators] : by_provider) {
    for (const auto& [op, count] : operators) {
      if (has_fast_cpu(session) && comes_before_fast_cpu(session, provider)) {
        explanation.left.push_back({op, count, provider + " has taken it"});
      } else {
        declined[op] += count;
      }
    }
  }
  if (has_fast_cpu(session)) {
    add_reasons(explanation.left, std::move(declined), session.fast_cpu_account.get());
  } else {
    for (const auto& [op, count] : declined)
      explanation.left.push_back({op, count, session.report.why_not_fast_cpu});
  }
  return explanation;
}

std::optional<Explanation> explain_state(const SessionState& session) {
  if (auto placed = placed_parts(session); !placed.empty())
    return explain_placement(session, std::move(placed));
  if (session.fast_cpu_account == nullptr) return std::nullopt;
  auto [explanation, not_offered, precision] = *session.fast_cpu_account;
  explanation.left.insert(explanation.left.end(), not_offered.begin(), not_offered.end());
  return std::move(explanation);
}

/// "fast-cpu does not have this operator (3 Tan, 1 Loop)"
std::string summarise(const LeftGroup& group) {
  std::vector<std::string> operators = list_by_count(group.operators);
  if (operators.size() > most_operators_in_summary) {
    operators.resize(most_operators_in_summary);
    return concat(group.reason, " (", group.nodes, " nodes: ", join(operators, ", "), ", ...)");
  }
  return concat(group.reason, " (", join(operators, ", "), ')');
}

/// For a session that has fast-cpu: the main reasons that it took no node. Empty if it may have.
std::string why_fast_cpu_is_idle(const SessionState& session) {
  const FastCpuAccount* account = session.fast_cpu_account.get();
  if (account != nullptr && !account->on_offer.parts.empty()) return {};
  const std::optional<Explanation> explanation = explain_state(session);
  if (!explanation || !explanation->parts.empty()) return {};
  if (explanation->left.empty()) return "the model has no nodes to run";

  std::vector<std::string> reasons;
  std::size_t others = 0;
  for (const LeftGroup& group : group_by_reason(explanation->left)) {
    if (reasons.size() < most_reasons_in_summary) {
      reasons.push_back(summarise(group));
    } else {
      others += group.nodes;
    }
  }
  if (others > 0) reasons.push_back(concat("and ", others, " more for other reasons"));
  return "it leaves every node: " + join(reasons, "; ");
}

}  // namespace

std::optional<Explanation> explain(const Session& session) {
  return explain_state(*Access::state(session));
}

std::vector<LeftGroup> group_by_reason(const std::vector<LeftNodes>& left) {
  std::vector<LeftGroup> groups;
  for (const auto& [op, count, reason] : left) {
    auto group = std::ranges::find(groups, reason, &LeftGroup::reason);
    if (group == groups.end()) group = groups.insert(group, {.reason = reason});
    group->nodes += count;
    group->operators[op] += count;
  }
  std::ranges::sort(groups, [](const LeftGroup& a, const LeftGroup& b) {
    return a.nodes != b.nodes ? a.nodes > b.nodes : a.reason < b.reason;
  });
  return groups;
}

std::vector<std::string> list_by_count(const OperatorCounts& operators) {
  std::multimap<std::size_t, std::string_view, std::greater<>> sorted;
  for (const auto& [op, count] : operators) sorted.emplace(count, op);
  std::vector<std::string> list;
  list.reserve(sorted.size());
  for (const auto& [count, op] : sorted) list.push_back(concat(count, ' ', op));
  return list;
}

void report_on_fast_cpu(SessionState& session, std::string why_absent) {
  Report& report = session.report;
  const auto use = std::ranges::find(report.providers, "fast-cpu", &ProviderUse::name);
  if (use == report.providers.end()) {
    report.why_not_fast_cpu = std::move(why_absent);
    return;
  }
  report.why_not_fast_cpu = why_fast_cpu_is_idle(session);
  if (session.fast_cpu_account) report.precision = session.fast_cpu_account->precision;
  if (!report.why_not_fast_cpu.empty()) report.providers.erase(use);
}

}  // namespace mortar::detail
