#include "session/operators.hpp"

#include <algorithm>

#include <mortar/model_info.hpp>

#include "operators/registration.hpp"
#include "providers/kind.hpp"
#include "support/text.hpp"
#include "support/version.hpp"

namespace mortar::detail {
namespace {

/// Operators may use a call from after the version that the rest of Mortar asks for.
int operator_api_version(const RuntimeIdentity& runtime) {
  if (runtime.api_version < newest_api) return runtime.api_version;
  return std::min(api_offered_by(runtime.version, newest_api), newest_operator_api);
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

/// Under any other spelling the operator would match no provider, and the runtime would not say so.
void require_runtime_name_of_provider(const Operator& op) {
  const OperatorDefinition& definition = definition_of(op);
  const std::string& provider = definition.options.provider;
  const ProviderKind* kind = find_kind(provider);
  if (kind != nullptr && !kind->runtime_name.empty() && kind->runtime_name != provider) {
    fail(ErrorCode::invalid_argument, "the operator ", definition.name(), " is for the provider \"",
         provider, "\"; expected ONNX Runtime's name for it, ", kind->runtime_name);
  }
}

}  // namespace

void add_own_operators(SessionState& session, const ModelSource& model, OrtSessionOptions* native) {
  if (session.options.operators.empty()) return;
  std::ranges::for_each(session.options.operators, require_runtime_name_of_provider);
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
