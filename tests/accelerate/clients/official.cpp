// A program on ONNX Runtime's own C++ header, linked to its library, that knows nothing of Mortar.
//
//   official_client MODEL [STEP...]
//
// The steps set up the options. It runs the model on ones, and prints the outputs' sum in full.

#include <onnxruntime_cxx_api.h>

#include <cstdio>
#include <numeric>

extern "C" OrtStatus* OrtSessionOptionsAppendExecutionProvider_CPU(OrtSessionOptions*, int);

namespace {

constexpr std::int64_t channels = 32;

Ort::Value ones(const std::vector<std::int64_t>& shape) {
  static std::vector<float> enough(channels * 24 * 24, 1.0F);
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  return Ort::Value::CreateTensor(memory, enough.data(), enough.size(), shape.data(), shape.size());
}

void add_plugin(const std::string& library, Ort::Env& env, Ort::SessionOptions& options) {
  env.RegisterExecutionProviderLibrary("plugin", library);
  std::vector<Ort::ConstEpDevice> devices = env.GetEpDevices();
  std::erase_if(devices, [](auto each) { return each.EpName() != std::string("MortarFastCpu"); });
  options.AppendExecutionProvider_V2(env, devices, Ort::KeyValuePairs());
}

void take_step(const std::string& step, Ort::SessionOptions& options, const Ort::Value& weights) {
  if (step == "weights") options.AddInitializer("w", weights);
  if (step == "save") options.SetOptimizedModelFilePath("saved.onnx");
  if (step == "unoptimised") options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  if (step == "optimised") options.SetGraphOptimizationLevel(ORT_ENABLE_EXTENDED);
  if (step == "policy") options.SetEpSelectionPolicy(OrtExecutionProviderDevicePolicy_PREFER_CPU);
  if (step == "cpu") Ort::ThrowOnError(OrtSessionOptionsAppendExecutionProvider_CPU(options, 1));
  if (step == "azure") options.AppendExecutionProvider("AZURE");
  if (step == "off") options.AddConfigEntry("mortar.accelerate", "0");
  if (step == "clone") options = options.Clone();
  if (step == "cuda") {
    const OrtCUDAProviderOptions cuda;
    const Ort::Status absent(
        Ort::GetApi().SessionOptionsAppendExecutionProvider_CUDA(options, &cuda));
  }
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int run_client(int argc, char** argv) try {
  Ort::Env env(ORT_LOGGING_LEVEL_FATAL);
  const Ort::Value weights = ones({channels, channels, 3, 3});
  Ort::SessionOptions options;
  for (const std::string& step : std::vector<std::string>(argv + 2, argv + argc)) {
    if (step.ends_with(".so")) add_plugin(step, env, options);
    take_step(step, options, weights);
  }
  Ort::Session session(env, argv[1], options);

  const Ort::Value x = ones({1, channels, 24, 24});
  const char* input = "x";
  const char* output = "y";
  const auto y = std::move(session.Run(Ort::RunOptions(), &input, &x, 1, &output, 1)[0]);
  const auto* first = y.GetTensorData<float>();
  const std::size_t count = y.GetTensorTypeAndShapeInfo().GetElementCount();
  std::printf("%.17g\n", std::accumulate(first, first + count, 0.0));
  return 0;
} catch (const Ort::Exception& error) {
  std::fprintf(stderr, "the runtime says: %s\n", error.what());
  return 1;
}

int main(int argc, char** argv) { return run_client(argc, argv); }
