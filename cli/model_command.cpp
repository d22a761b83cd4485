#include "model_command.hpp"

#include <algorithm>

#include "progress.hpp"

namespace mortar::cli {

void ModelCommand::declare_common(Flags flags) {
  flags.argument("MODEL", model_, "A path, a URL or hf://owner/repo[@revision]/file");
  flags.flag("--json", json_, "Print the result as JSON");
  session_flags_.declare(flags);
}

std::filesystem::path ModelCommand::fetch_model() const {
  return hub::fetch(model_, download_options());
}

Json ModelCommand::start_json(const Session& session) const {
  return Json::object({{"model", model_}, {"report", to_json(session.report())}});
}

Session open_session(const std::filesystem::path& model, const SessionOptions& options) {
  const Session session(model, options);
  warn_of_shortfalls(session.report());
  return session;
}

Json describe_json(const NamedValue& value) {
  Json json = Json::object({{"name", value.name}, {"kind", to_string(value.value.kind())}});
  if (value.value.kind() == ValueKind::tensor) {
    Json shape = Json::array();
    for (const std::int64_t size : value.value.tensor().shape()) shape.add(size);
    json.add("element_type", to_string(value.value.tensor().type()));
    json.add("shape", shape);
  }
  return json;
}

Json describe_json(const NamedValues& values) {
  Json list = Json::array();
  for (const NamedValue& value : values) list.add(describe_json(value));
  return list;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace mortar::cli
