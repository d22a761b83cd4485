#include <algorithm>
#include <exception>
#include <optional>

#include <mortar/model_info.hpp>

#include "model_command.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

using namespace detail;

/// Nothing for an .ort file.
std::optional<ModelInfo> read_structure(const std::filesystem::path& path) {
  try {
    return inspect_model(path);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return std::nullopt;
  }
}

template <class Map>
Json object_of(const Map& entries) {
  Json json = Json::object();
  for (const auto& [key, value] : entries) json.add(key, value);
  return json;
}

Json signature_json(const std::vector<ValueInfo>& values) {
  Json list = Json::array();
  for (const auto& [name, type] : values) {
    Json entry =
        Json::object({{"name", name}, {"type", to_string(type)}, {"kind", to_string(type.kind)}});
    if (type.kind == ValueKind::tensor) {
      Json shape = type.shape ? Json::array() : Json();
      for (const Dimension& axis : type.shape.value_or(std::vector<Dimension>())) {
        shape.add(axis.is_fixed() ? Json(axis.size) : axis.symbol.empty() ? Json() : axis.symbol);
      }
      entry.add("element_type", to_string(type.element));
      entry.add("shape", shape);
    }
    list.add(entry);
  }
  return list;
}

void add_session(Json& json, const Session& session) {
  const ModelMetadata metadata = session.metadata();
  json.add("inputs", signature_json(session.inputs()));
  json.add("overridable_initializers", signature_json(session.overridable_initializers()));
  json.add("outputs", signature_json(session.outputs()));
  json.add("metadata",
           Json::object({{"producer", metadata.producer},
                         {"graph_name", metadata.graph_name},
                         {"domain", metadata.domain},
                         {"description", metadata.description},
                         {"graph_description", metadata.graph_description},
                         {"version", metadata.version ? Json(*metadata.version) : Json()},
                         {"custom", object_of(metadata.custom)}}));
}

void add_structure(Json& json, const ModelInfo& info) {
  Json files = Json::array();
  for (const std::string& file : info.external_files) files.add(file);
  json.add("ir_version", info.ir_version);
  json.add("opsets", object_of(info.opsets));
  json.add("operators", object_of(info.operators));
  json.add("initializer_count", info.initializer_count);
  json.add("initializer_bytes", info.initializer_bytes);
  json.add("external_files", files);
}

std::string section(const std::string& title, const Table& rows) {
  return rows.empty() ? "" : concat('\n', title, '\n', format_table(rows));
}

Table signature_table(const std::vector<ValueInfo>& values) {
  Table rows;
  for (const auto& [name, type] : values) rows.push_back({name, to_string(type)});
  return rows;
}

/// Metadata may hold a whole dictionary; --json has all of it.
std::string shorten(const std::string& text) {
  std::size_t end = 72;
  if (text.size() <= end) return text;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return concat(text.substr(0, end), "... (", format_bytes(text.size()), ')');
}

std::string session_text(const Session& session) {
  const ModelMetadata metadata = session.metadata();
  Table rows{{"producer", metadata.producer},
             {"graph", metadata.graph_name},
             {"domain", metadata.domain},
             {"description", metadata.description},
             {"graph description", metadata.graph_description},
             {"version", metadata.version ? concat(*metadata.version) : ""}};
  std::erase_if(rows, [](const auto& row) { return row[1].empty(); });
  for (const auto& [key, value] : metadata.custom) rows.push_back({key, value});
  for (auto& row : rows) row[1] = shorten(row[1]);
  return section("Inputs", signature_table(session.inputs())) +
         section("Inputs with a default", signature_table(session.overridable_initializers())) +
         section("Outputs", signature_table(session.outputs())) + section("Metadata", rows);
}

Table overview_table(const ModelInfo& info) {
  std::vector<std::string> opsets;
  opsets.reserve(info.opsets.size());
  for (const auto& [domain, version] : info.opsets) opsets.push_back(concat(domain, ' ', version));
  Table rows{{"IR version", concat(info.ir_version)},
             {"opsets", join(opsets, ", ")},
             {"initializers",
              concat(info.initializer_count, " (", format_bytes(info.initializer_bytes), ')')}};
  for (const std::string& file : info.external_files) rows.push_back({"external data", file});
  return rows;
}

std::string operators_text(const ModelInfo& info) {
  std::vector<std::pair<std::string, std::size_t>> counts(info.operators.begin(),
                                                          info.operators.end());
  std::ranges::sort(counts, [](const auto& a, const auto& b) {
    return a.second != b.second ? a.second > b.second : a.first < b.first;
  });
  Table rows;
  std::size_t total = 0;
  for (const auto& [name, count] : counts) {
    rows.push_back({name, concat(count)});
    total += count;
  }
  return section(concat("Operators (", total, total == 1 ? " node)" : " nodes)"), rows);
}

class Inspect final : public ModelCommand {
 public:
  void declare(Flags flags) override {
    declare_common(flags);
    flags.examples("  mortar inspect hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx");
  }

  int run() override {
    const std::filesystem::path path = fetch_model();
    const std::optional<ModelInfo> info = read_structure(path);
    std::optional<Session> session;
    // A model that does not load is the one whose opsets and operators are most wanted.
    std::string failure;
    try {
      session = open_session(path, session_flags_.options());
    } catch (const Error& error) {
      if (!info) throw;
      failure = error.what();
    }

    if (json_) {
      Json json =
          session ? start_json(*session) : Json::object({{"model", model_}, {"error", failure}});
      if (session) add_session(json, *session);
      if (info) add_structure(json, *info);
      print(json.line());
    } else {
      Table overview = info ? overview_table(*info) : Table{{"format", ".ort"}};
      if (session) overview.push_back({"runs on", describe_providers(session->report())});
      print(concat(printable(model_), '\n', format_table(overview),
                   session ? session_text(*session) : "", info ? operators_text(*info) : ""));
    }
    if (!session) print_error(failure);
    return session ? 0 : 1;
  }
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<Inspect>(); }

}  // namespace mortar::cli
