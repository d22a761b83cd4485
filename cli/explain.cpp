#include <algorithm>
#include <map>

#include <mortar/model_info.hpp>

#include "model_command.hpp"
#include "session/explanation.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

using namespace detail;

constexpr std::size_t line_width = 100;
constexpr std::size_t most_listed_parts = 20;

/// Where neither fast-cpu nor the runtime lists the nodes, the file does, unless it is an .ort.
std::optional<Explanation> explain_from_file(const std::filesystem::path& path,
                                             const std::string& reason) {
  if (reason.empty()) return std::nullopt;  // fast-cpu may have parts, and cannot say which
  try {
    const ModelInfo info = inspect_model(path);
    Explanation explanation;
    for (const auto& [op, count] : info.operators) explanation.left.push_back({op, count, reason});
    return explanation;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return std::nullopt;
  }
}

std::size_t nodes_in(const OperatorCounts& operators) {
  std::size_t nodes = 0;
  for (const auto& [op, count] : operators) nodes += count;
  return nodes;
}

Json parts_json(const std::vector<OperatorCounts>& parts) {
  Json list = Json::array();
  for (const OperatorCounts& part : parts) {
    Json operators = Json::object();
    for (const auto& [op, count] : part) operators.add(op, count);
    list.add(Json::object({{"nodes", nodes_in(part)}, {"operators", operators}}));
  }
  return list;
}

Json left_json(const std::vector<LeftNodes>& left) {
  Json list = Json::array();
  for (const LeftGroup& group : group_by_reason(left)) {
    for (const auto& [op, count] : group.operators)
      list.add(Json::object({{"operator", op}, {"count", count}, {"reason", group.reason}}));
  }
  return list;
}

/// "1 node", "2 nodes"
std::string counted(std::size_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

/// A heading, and under it the operators in as many lines as they need.
std::string entry(const std::string& heading, const OperatorCounts& operators) {
  std::vector<std::string> lines;
  for (const std::string& item : list_by_count(operators)) {
    const std::string text = printable(item);
    if (!lines.empty()) lines.back() += ',';
    if (lines.empty() || lines.back().size() + text.size() + 2 > line_width)
      lines.emplace_back("   ");
    lines.back() += ' ' + text;
  }
  return concat("  ", printable(heading), '\n', join(lines, "\n"), '\n');
}

/// Parts with the same operators share an entry, and those with most nodes come first.
std::string parts_text(const std::vector<OperatorCounts>& parts) {
  if (parts.empty()) return "\nfast-cpu takes no node\n";
  std::map<OperatorCounts, std::size_t> alike;
  for (const OperatorCounts& part : parts) ++alike[part];
  std::multimap<std::size_t, const decltype(alike)::value_type*, std::greater<>> by_size;
  for (const auto& kind : alike) by_size.emplace(nodes_in(kind.first) * kind.second, &kind);

  std::string text;
  std::size_t total = 0;
  std::size_t listed = 0;
  std::size_t unlisted_parts = 0;
  OperatorCounts unlisted;
  for (const auto& [nodes, kind] : by_size) {
    const auto& [operators, times] = *kind;
    total += nodes;
    if (listed++ < most_listed_parts) {
      text += entry(concat(counted(times, "part"), " of ", counted(nodes / times, "node"),
                           times > 1 ? " each" : ""),
                    operators);
      continue;
    }
    unlisted_parts += times;
    for (const auto& [op, count] : operators) unlisted[op] += count * times;
  }
  if (unlisted_parts > 0) {
    text += entry(concat(counted(unlisted_parts, "more part"), " of ",
                         counted(nodes_in(unlisted), "node"), " in all, which --json lists"),
                  unlisted);
  }
  return concat("\nfast-cpu takes ", counted(total, "node"), " in ", counted(parts.size(), "part"),
                '\n', text);
}

std::string left_text(const std::vector<LeftNodes>& left) {
  if (left.empty()) return "\nIt leaves no node\n";
  std::string text;
  std::size_t total = 0;
  for (const LeftGroup& group : group_by_reason(left)) {
    total += group.nodes;
    text += entry(concat(counted(group.nodes, "node"), ": ", group.reason), group.operators);
  }
  return concat("\nIt leaves ", counted(total, "node"), '\n', text);
}

class Explain final : public ModelCommand {
 public:
  void declare(Flags flags) override {
    declare_common(flags);
    flags.examples(
        "  mortar explain hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx\n"
        "  mortar explain model.onnx --provider fast-cpu:parts=all");
  }

  int run() override {
    const std::filesystem::path path = fetch_model();
    const Session session = open_session(path, session_flags_.options());
    const std::string& why_not = session.report().why_not_fast_cpu;
    std::optional<Explanation> explanation = explain(session);
    if (!explanation) explanation = explain_from_file(path, why_not);

    if (json_) {
      Json json = start_json(session);
      const Json no_parts = why_not.empty() ? Json() : Json::array();
      json.add("parts", explanation ? parts_json(explanation->parts) : no_parts);
      json.add("left", explanation ? left_json(explanation->left) : Json());
      print(json.line());
      return 0;
    }
    std::string text = concat(printable(model_), '\n',
                              format_table({{"runs on", describe_providers(session.report())}}));
    if (explanation) {
      text += parts_text(explanation->parts) + left_text(explanation->left);
    } else if (!why_not.empty()) {
      text += concat("\nfast-cpu takes no node: ", printable(why_not), '\n');
    } else {
      text += "\nNeither the runtime nor this version of fast-cpu says where the nodes run\n";
    }
    print(text);
    return 0;
  }
};

}  // namespace

std::unique_ptr<Command> explain_command() { return std::make_unique<Explain>(); }

}  // namespace mortar::cli
