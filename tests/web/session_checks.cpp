// Checks of the session API that run inside the browser, one for each call. test_programs.py starts
// them: session_checks CHECK [PROVIDER]

#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>
#include <source_location>

#include <mortar/mortar.hpp>
#include <mortar/web.hpp>

namespace {

using namespace mortar;
using Floats = std::vector<float>;

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) throw std::logic_error("failed at line " + std::to_string(where.line()));
}

void expect_error(ErrorCode code, std::string_view text, const auto& action,
                  std::source_location where = std::source_location::current()) {
  try {
    action();
  } catch (const Error& error) {
    std::cout << to_string(error.code()) << ": " << error.what() << '\n';
    return expect(error.code() == code && std::string_view(error.what()).find(text) != text.npos,
                  where);
  }
  expect(false, where);
}

Floats floats_of(const TensorBase& tensor) {
  const auto data = tensor.view<float>().data();
  return {data.begin(), data.end()};
}

/// doubled = x + x, and negated = -x.
std::vector<std::byte> arithmetic(const Dimension& rows = "rows") {
  Graph graph({.metadata = {.custom = {{"note", "añb"}}}});
  const GraphValue x = graph.input("x", ElementType::float32, {rows, 2});
  graph.output("doubled", graph.node("Add", {x, x}), ElementType::float32, {rows, 2});
  graph.output("negated", graph.node("Neg", {x}), ElementType::float32, {rows, 2});
  return graph.serialize();
}

std::vector<std::byte> one_node(std::string_view type, const ValueType& value) {
  Graph graph;
  graph.output("y", graph.node(type, {graph.input("x", value)}), value);
  return graph.serialize();
}

Tensor<float> two_rows() { return Tensor<float>({2, 2}, {1, 2, 3, -4}); }

void runs(const SessionOptions& options) {
  const Session session = Session::from_bytes(arithmetic(2), options);
  std::cout << session.report() << '\n';
  const Tensor<float> x = two_rows();
  expect(floats_of(session.run({{"x", x}})["doubled"].tensor()) == Floats{2, 4, 6, -8});
  const Outputs one = session.run({{"x", x}}, {.outputs = {"negated"}});
  expect(one.size() == 1 && floats_of(one[0].tensor()) == Floats{-1, -2, -3, 4});
  expect(floats_of(session.run_async({{"x", x}}).get()[0].tensor()) == Floats{2, 4, 6, -8});

  Tensor<float> buffer({2, 2});
  session.prepare({"x"}, {"negated"}).run({x}, {buffer});
  expect(floats_of(buffer) == Floats{-1, -2, -3, 4});
}

void describes(const SessionOptions& options) {
  std::ofstream("model.onnx", std::ios::binary)
      .write(reinterpret_cast<const char*>(arithmetic().data()), std::ssize(arithmetic()));
  const Session session("model.onnx", options);
  expect(to_string(session.inputs().at(0).type) == "float32[rows,2]");
  expect(session.metadata().custom.at("note") == "añb");
  expect(session.runtime().name().starts_with("onnxruntime-web 1."));
  expect(session.runtime().supports(Feature::binding));
  expect(!session.runtime().supports(Feature::profiling));
  const Tensor<float> none({0, 2});
  expect(session.run({{"x", none}})[0].tensor().shape() == Shape{0, 2});
}

void passes_types(const SessionOptions& options) {
  using enum ElementType;
  for (const ElementType type : {float16, float32, float64, int8, int16, int32, int64, uint8,
                                 uint16, uint32, uint64, boolean}) {
    AnyTensor x(type, {3});
    x.bytes()[x.byte_size() / 3] = std::byte{1};
    const Session session = Session::from_bytes(one_node("Identity", {.element = type}), options);
    const AnyTensor y = session.run({{"x", x}})[0].tensor();
    expect(y.type() == type && std::ranges::equal(y.bytes(), x.bytes()));
  }
  const Tensor<std::string> words({3}, {"", "<b>\"\\", "日本😀"});
  const Session session = Session::from_bytes(one_node("Identity", {.element = string}), options);
  const Outputs outputs = session.run({{"x", words}});
  expect(std::ranges::equal(outputs[0].as<std::string>().data(), words.data()));
}

void keeps_outputs_on_the_gpu(const SessionOptions& options) {
  const Session session = Session::from_bytes(arithmetic(), options);
  const Allocator gpu = session.allocator(Device::webgpu());
  Binding binding(session);
  binding.bind_input("x", two_rows());
  binding.bind_output("doubled", Device::webgpu());
  const AnyTensor doubled = binding.run()[0].tensor();
  expect(doubled.device() == Device::webgpu());
  expect_error(ErrorCode::invalid_argument, "WebGPU", [&] { floats_of(doubled); });

  binding.bind_input("x", doubled);
  const AnyTensor quadrupled = binding.run()[0].tensor();
  expect(floats_of(gpu.download(quadrupled)) == Floats{4, 8, 12, -16});
  expect(floats_of(gpu.download(doubled)) == Floats{2, 4, 6, -8});

  const AnyTensor buffer = gpu.allocate(ElementType::float32, {2, 2});
  binding.bind_input("x", gpu.upload(two_rows()));
  binding.bind_output("negated", buffer);
  binding.run();
  expect(floats_of(gpu.download(buffer)) == Floats{-1, -2, -3, 4});
}

void refuses(const SessionOptions& /*options*/) {
  using enum ErrorCode;
  const auto load = [](const SessionOptions& options) {
    return Session::from_bytes(arithmetic(), options);
  };
  const Session session = load({});
  const Tensor<float> x = two_rows();
  const Tensor<float> narrow({2, 1});
  Tensor<float> short_buffer({1, 2});
  expect_error(invalid_argument, "float32[rows,2]", [&] { session.run({{"x", narrow}}); });
  expect_error(run_failed, "its buffer is float32[1,2]",
               [&] { session.run_into({{"x", x}}, {{"doubled", short_buffer}}); });
  expect_error(unsupported, "onnxruntime-web",
               [&] { session.run({{"x", x}}, {.timeout = std::chrono::seconds(1)}); });
  expect_error(unsupported, "onnxruntime-web", [&] { load({.profile_prefix = "p"}); });
  expect_error(unsupported, "onnxruntime-web", [&] { load({.deterministic = true}); });
  expect_error(unsupported, "thread_pool", [&] { load({.threads = 2}); });
  expect_error(provider_failed, "cuda", [&] { load({.providers = {Cuda{}}}); });
  expect_error(provider_failed, "no WebGPU", [&] { load({.providers = {WebGpu{}}}); });
  expect_error(invalid_model, "NoSuch",
               [] { Session::from_bytes(one_node("NoSuch", {.element = ElementType::float32})); });
  expect_error(not_found, "HTTP 404", [] { web::fetch("absent.onnx"); });
  expect_error(invalid_argument, "already loaded", [] { Runtime::load("elsewhere/"); });
  expect(floats_of(session.run({{"x", x}})[0].tensor()) == Floats{2, 4, 6, -8});
}

void falls_back(const SessionOptions& /*options*/) {
  const Report report =
      Session::from_bytes(arithmetic(), {.providers = {WebGpu{}, web::WebNn{}}, .fallback = true})
          .report();
  std::cout << report << '\n';
  expect(report.providers.size() == 1 && report.fallbacks.size() == 2);
}

void lets_an_error_escape(const SessionOptions& /*options*/) { web::fetch("absent.onnx"); }

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const SessionOptions&)> checks{
      {"runs", runs},
      {"describes", describes},
      {"passes_types", passes_types},
      {"keeps_outputs_on_the_gpu", keeps_outputs_on_the_gpu},
      {"refuses", refuses},
      {"falls_back", falls_back},
      {"lets_an_error_escape", lets_an_error_escape}};
  SessionOptions options;
  if (argc > 2) options.providers = {Provider::parse(argv[2])};
  checks.at(argv[1])(options);
}
