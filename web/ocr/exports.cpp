// The OCR module's entry points, for src/ocr/worker.ts. Each takes JSON, and sends what it has to
// say through the host.

#include <memory>

#include <mortar/ocr/reader.hpp>

#include "../runtime/bridge.hpp"

namespace mortar::ocr {
namespace {

using web::bridge::Json;
using web::bridge::pointer_at;

/// A worker serves one reader, and ends with it.
std::unique_ptr<Reader> reader;

/// Takes the option out of the group, so that what remains is unknown.
template <class T>
void take(Json& group, const char* key, T& option) {
  if (!group.contains(key)) return;
  try {
    if constexpr (requires { option.has_value(); }) {
      option = group[key].get<typename T::value_type>();
    } else {
      option = group[key].get<T>();
    }
  } catch (const Json::type_error&) {
    throw Error(ErrorCode::invalid_argument,
                "the option " + std::string(key) + " cannot be " + group[key].dump());
  }
  group.erase(key);
}

void refuse_rest(const Json& group) {
  if (group.empty()) return;
  throw Error(ErrorCode::invalid_argument, "there is no option " + group.items().begin().key());
}

void take_stage_options(Json& request, ReaderOptions& options) {
  Json& stages = request["stages"];
  take(stages, "detect", options.stages.detect);
  take(stages, "classify", options.stages.classify);
  take(stages, "recognise", options.stages.recognise);
  Json& detector = request["detector"];
  take(detector, "pixelThreshold", options.detector.pixel_threshold);
  take(detector, "boxThreshold", options.detector.box_threshold);
  take(detector, "unclipRatio", options.detector.unclip_ratio);
  take(detector, "scale", options.detector.scale);
  take(detector, "maxSide", options.detector.max_side);
  Json& classifier = request["classifier"];
  take(classifier, "threshold", options.classifier.threshold);
  Json& recogniser = request["recogniser"];
  take(recogniser, "minScore", options.recogniser.min_score);
  take(recogniser, "spaceThreshold", options.recogniser.space_threshold);
  take(recogniser, "batchSize", options.recogniser.batch_size);
  for (const Json* group : {&stages, &detector, &classifier, &recogniser}) refuse_rest(*group);
}

Model decode_model(const Json& model) {
  if (model.is_null()) return {};
  const std::byte* data = pointer_at(model["address"]);
  return {.bytes = {data, data + model["size"].get<std::size_t>()}, .config = model["config"]};
}

ReaderOptions decode_options(Json& request) {
  Json& models = request["models"];
  ReaderOptions options{
      .models = {decode_model(models["detector"]), decode_model(models["classifier"]),
                 decode_model(models["recogniser"]), models["dictionary"]},
      .threads = 1};
  take_stage_options(request, options);
  take(request, "columns", options.columns);
  take(request, "fallback", options.session.fallback);
  take(request, "strict", options.session.strict);
  std::vector<std::string> providers;
  take(request, "providers", providers);
  for (const std::string& provider : providers) {
    options.session.providers.push_back(Provider::parse(provider));
  }
  ThreadPoolOptions pool;
  take(request, "threads", pool.threads);
  request.erase("models");
  for (const char* group : {"stages", "detector", "classifier", "recogniser"}) request.erase(group);
  refuse_rest(request);
  options.session.runtime = Runtime::load({.thread_pool = pool});
  return options;
}

Json encode(const StageReport& stage) {
  Json providers = Json::array();
  Json nodes = Json::object();
  for (const ProviderUse& use : stage.report.providers) {
    const std::string name = use.name == "cpu" ? "wasm" : use.name;
    providers.push_back(name);
    if (use.nodes) nodes[name] = *use.nodes;
  }
  Json fallbacks = Json::array();
  for (const auto& [provider, when, reason] : stage.report.fallbacks) {
    fallbacks.push_back({{"provider", provider}, {"stage", to_string(when)}, {"reason", reason}});
  }
  return {{"stage", to_string(stage.stage)},
          {"runtime", stage.report.runtime},
          {"providers", providers},
          {"nodes", nodes},
          {"fallbacks", fallbacks}};
}

/// A line or a word.
Json encode_run(const auto& run) {
  Json box = Json::array();
  for (const Point& corner : run.box) box.push_back({corner.x, corner.y});
  return {{"text", run.text}, {"score", run.score}, {"box", std::move(box)}};
}

Json encode(const Page& page) {
  Json lines = Json::array();
  for (const Line& line : page.lines) {
    lines.push_back(encode_run(line));
    Json& words = lines.back()["words"] = Json::array();
    for (const Word& word : line.words) words.push_back(encode_run(word));
  }
  return {{"width", page.width}, {"height", page.height},
          {"angle", page.angle}, {"lines", std::move(lines)},
          {"text", page.text()}, {"modelSeconds", page.model_seconds}};
}

Json load(Json& request) {
  reader = std::make_unique<Reader>(decode_options(request));
  Json reports = Json::array();
  for (const StageReport& stage : reader->reports()) reports.push_back(encode(stage));
  return reports;
}

Json recognise(Json& request) {
  ReadOptions options;
  take(request, "allowedCharacters", options.allowed_characters);
  if (request["wantsStages"]) {
    options.on_stage = [](Stage stage, const Page& page) {
      web::bridge::call("reportStage", {{"stage", to_string(stage)}, {"page", encode(page)}});
    };
  }
  const auto* pixels = reinterpret_cast<const std::uint8_t*>(pointer_at(request["address"]));
  return encode(
      reader->read({pixels, request["width"], request["height"], PixelFormat::rgba}, options));
}

void reject(ErrorCode code, const char* message) {
  web::bridge::call("reject", {{"code", to_string(code)}, {"message", message}});
}

void answer(Json (*handle)(Json&), const char* text) {
  try {
    Json request = Json::parse(text);
    web::bridge::call("resolve", handle(request));
  } catch (const Error& error) {
    reject(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    reject(ErrorCode::limit_exceeded, "OCR needs more than the 2 GiB that it has in the browser");
  } catch (const std::exception& error) {
    reject(ErrorCode::internal, error.what());
  }
}

}  // namespace

extern "C" void mortar_ocr_load(const char* request) { answer(load, request); }
extern "C" void mortar_ocr_recognise(const char* request) { answer(recognise, request); }

}  // namespace mortar::ocr
