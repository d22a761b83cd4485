#include "session/operators.hpp"

#include <algorithm>
#include <charconv>

#include <mortar/model_info.hpp>

#include "operators/registration.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

/// Operators may use a call from after the version that the rest of Mortar asks for.
int operator_api_version(const RuntimeIdentity& runtime) {
  int minor = runtime.api_version;
  if (runtime.api_version == newest_api && runtime.version.starts_with("1.")) {
    std::from_chars(&runtime.version[2], runtime.version.data() + runtime.version.size(), minor);
  }
  return std::min(minor, newest_operator_api);
}

bool has_version_range(const Operator& op) {
  const OperatorOptions& options = definition_of(op).options;
  const OperatorOptions unlimited;
  return options.first_version != unlimited.first_version ||
         options.last_version != unlimited.last_version;
}

/// The runtime holds one version of each operator and ignores the end of its range, so it is given
/// only those that serve this model.
std::vector<Operator> for_versions_in(const ModelSource& model, std::vector<Operator> operators) {
  if (std::ranges::none_of(operators, has_version_range)) return operators;
  ModelInfo info;
  try {
    info = model.inspect();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return operators;  // an .ort file
  }
  std::erase_if(operators, [&](const Operator& op) {
    const OperatorDefinition& definition = definition_of(op);
    if (!info.operators.contains(definition.name())) return true;
    const auto opset = info.opsets.find(definition.domain);
    return opset != info.opsets.end() && (opset->second < definition.options.first_version ||
                                          opset->second > definition.options.last_version);
  });
  return operators;
}

}  // namespace

void add_own_operators(SessionState& session, const ModelSource& model, OrtSessionOptions* native) {
  if (session.options.operators.empty()) return;
  const auto registration = std::make_shared<OperatorRegistration>(
      OperatorApi{session.env.api, operator_api_version(session.env.identity)},
      for_versions_in(model, session.options.operators));
  session.operators = registration;
  registration->add_to(native);
}

std::string advise_on_operators(const std::string& complaint, const SessionOptions& options) {
  const auto says = [&](const char* text) { return complaint.find(text) != std::string::npos; };
  if (!says("is not a registered function/op") && !says("No Op registered")) return {};
  std::string advice =
      "\n  A custom operator must be given in SessionOptions::operators, or its library in "
      "operator_libraries (--ops).";
  std::vector<std::string> given;
  for (const Operator& op : options.operators) {
    const OperatorDefinition& definition = definition_of(op);
    std::string entry = definition.name();
    if (has_version_range(op)) {
      entry += concat(" (versions ", definition.options.first_version, " to ",
                      definition.options.last_version, ')');
    }
    if (std::ranges::count(given, entry) == 0) given.push_back(std::move(entry));
  }
  return given.empty() ? advice : concat(advice, " Given: ", join(given, ", "));
}

}  // namespace mortar::detail
