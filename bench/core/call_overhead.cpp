#include <mortar/mortar.hpp>

#include "core/measure.hpp"
#include "core/official.hpp"

void bench::time_call_overhead() {
  mortar::Graph graph;
  graph.output("y", graph.node("Relu", {graph.input("x", mortar::ElementType::float32, {"n"})}));
  const std::vector<std::byte> model = graph.serialize();
  const auto session = mortar::Session::from_bytes(model, {.threads = 1});
  Ort::Session official(official_env(), model.data(), model.size(), official_options(1));

  const mortar::Tensor<float> x({16});
  mortar::Tensor<float> y({16});
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  const auto wrap = [&](const mortar::Tensor<float>& tensor) {
    return Ort::Value::CreateTensor(memory, const_cast<float*>(tensor.data().data()), tensor.size(),
                                    tensor.shape().begin(), 1);
  };
  const char* input_name = "x";
  const char* output_name = "y";
  const Timing timing{.rounds = 201, .calls_each_round = 2000};

  const OrtApi& api = Ort::GetApi();
  const Ort::RunOptions options;
  const Ort::Value input = wrap(x);
  const Ort::Value output = wrap(y);
  const OrtValue* raw_input = input;
  OrtValue* raw_output = output;
  mortar::PreparedCall call = session.prepare();
  compare(
      "One node: prepared call, against the C API with everything made beforehand", timing,
      [&] {
        Ort::ThrowOnError(
            api.Run(official, options, &input_name, &raw_input, 1, &output_name, 1, &raw_output));
      },
      [&] { call.run({x}, {y}); });

  volatile float result = 0;
  const auto run_official = [&](const mortar::Tensor<float>& tensor) {
    const Ort::Value value = wrap(tensor);
    const auto outputs =
        official.Run(Ort::RunOptions(nullptr), &input_name, &value, 1, &output_name, 1);
    const std::size_t size = outputs[0].GetTensorTypeAndShapeInfo().GetElementCount();
    result = outputs[0].GetTensorData<float>()[size - 1];
  };
  const auto run_mortar = [&](const mortar::Tensor<float>& tensor) {
    const mortar::Outputs outputs = session.run({{"x", tensor}});
    result = outputs["y"].as<float>().data().back();
  };
  compare(
      "One node: `run`, against the official C++ header", timing, [&] { run_official(x); },
      [&] { run_mortar(x); });
  compare(
      "The same, with another input buffer each call", timing,
      [&, odd = false]() mutable { run_official((odd = !odd) ? x : y); },
      [&, odd = false]() mutable { run_mortar((odd = !odd) ? x : y); });
}
