// x + scale * y as a Mortar operator and on the C API, run in turn. Prints a Markdown table.

#include <onnxruntime_c_api.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include <mortar/mortar.hpp>

namespace {

using namespace mortar;

constexpr float scale = 0.5F;

// One copy of the arithmetic, so that only the operators' own costs differ.
[[gnu::noinline]] void scaled_add(const float* x, const float* y, float* sum, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) sum[i] = x[i] + scale * y[i];
}

const auto with_mortar = [](const TensorView<const float>& x, const TensorView<const float>& y,
                            KernelOutput<float> sum) {
  if (x.shape() != y.shape()) throw std::invalid_argument("the shapes differ");
  scaled_add(x.data().data(), y.data().data(), sum.allocate(x.shape()).data().data(), x.size());
};

struct RawInput {
  std::span<const std::int64_t> shape;
  void* data = nullptr;
};

/// By the cheapest calls that the C API has, which need ONNX Runtime 1.24 and allocate nothing.
OrtStatus* read_input(const OrtApi& api, OrtKernelContext* context, std::size_t index,
                      RawInput& input) {
  const OrtValue* value = nullptr;
  ONNXTensorElementDataType type{};
  const std::int64_t* sizes = nullptr;
  std::size_t rank = 0;
  if (auto* status = api.KernelContext_GetInput(context, index, &value)) return status;
  if (auto* status = api.GetTensorElementTypeAndShapeDataReference(value, &type, &sizes, &rank)) {
    return status;
  }
  input.shape = {sizes, rank};
  return api.GetTensorMutableData(const_cast<OrtValue*>(value), &input.data);
}

OrtStatus* with_c_api(void* kernel, OrtKernelContext* context) {
  const OrtApi& api = *static_cast<const OrtApi*>(kernel);
  RawInput x;
  RawInput y;
  if (auto* status = read_input(api, context, 0, x)) return status;
  if (auto* status = read_input(api, context, 1, y)) return status;
  if (!std::ranges::equal(x.shape, y.shape)) return api.CreateStatus(ORT_FAIL, "the shapes differ");
  OrtValue* output = nullptr;
  void* sum = nullptr;
  if (auto* status =
          api.KernelContext_GetOutput(context, 0, x.shape.data(), x.shape.size(), &output)) {
    return status;
  }
  if (auto* status = api.GetTensorMutableData(output, &sum)) return status;
  std::size_t count = 1;
  for (const std::int64_t size : x.shape) count *= static_cast<std::size_t>(size);
  scaled_add(static_cast<float*>(x.data), static_cast<float*>(y.data), static_cast<float*>(sum),
             count);
  return nullptr;
}

OrtCustomOp raw_operator() {
  using Op = const OrtCustomOp*;
  OrtCustomOp op{};
  op.version = 17;
  op.GetName = [](Op) { return "ScaledAdd"; };
  op.GetExecutionProviderType = [](Op) -> const char* { return nullptr; };
  op.GetInputTypeCount = [](Op) -> std::size_t { return 2; };
  op.GetOutputTypeCount = [](Op) -> std::size_t { return 1; };
  op.GetInputType = [](Op, std::size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; };
  op.GetOutputType = op.GetInputType;
  op.GetInputCharacteristic = [](Op, std::size_t) { return INPUT_OUTPUT_REQUIRED; };
  op.GetOutputCharacteristic = op.GetInputCharacteristic;
  op.GetInputMemoryType = [](Op, std::size_t) { return OrtMemTypeDefault; };
  op.CreateKernelV2 = [](Op, const OrtApi* api, const OrtKernelInfo*, void** kernel) -> OrtStatus* {
    *kernel = const_cast<OrtApi*>(api);
    return nullptr;
  };
  op.KernelComputeV2 = with_c_api;
  op.KernelDestroy = [](void*) {};
  return op;
}

void add_raw_operator(const OrtApi& api, OrtSessionOptions* options) {
  static const OrtCustomOp op = raw_operator();
  static OrtCustomOpDomain* domain = nullptr;
  if (domain == nullptr &&
      (api.CreateCustomOpDomain("bench", &domain) || api.CustomOpDomain_Add(domain, &op))) {
    throw std::runtime_error("cannot make the raw operator");
  }
  if (api.AddCustomOpDomain(options, domain)) throw std::runtime_error("cannot add its domain");
}

std::vector<std::byte> chain(int nodes) {
  Graph graph;
  const auto x = graph.input("x", ElementType::float32, {"rows", "columns"});
  auto y = x;
  for (int i = 0; i < nodes; ++i) y = graph.node("bench::ScaledAdd", {y, x});
  graph.output("y", y);
  return graph.serialize();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void compare(int nodes, const Shape& shape) {
  const Tensor<float> x(shape, std::vector<float>(shape.element_count(), 2));
  Tensor<float> y(shape);
  const auto microseconds = [&](PreparedCall& call, int runs) {
    y.data().back() = 0;
    const auto start = std::chrono::steady_clock::now();
    for (int run = 0; run < runs; ++run) call.run({x}, {y});
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    if (y.data().back() != static_cast<float>(2 + nodes)) throw std::runtime_error("wrong result");
    return time.count() / runs;
  };

  std::vector<double> own_times;
  std::vector<double> raw_times;
  std::vector<double> ratios;
  // Where a session's memory lands shifts its time by a few percent, so several are made.
  std::vector<PreparedCall> kept;
  for (int pair = 0; pair < 10; ++pair) {
    SessionOptions options{.providers = {Cpu{}}, .threads = 1};
    options.configure_native = add_raw_operator;
    auto raw = Session::from_bytes(chain(nodes), options).prepare();
    options.configure_native = {};
    options.operators = {make_operator("bench::ScaledAdd", with_mortar)};
    auto own = Session::from_bytes(chain(nodes), options).prepare();
    microseconds(own, 10);
    const int runs = 1 + static_cast<int>(2000 / microseconds(raw, 10));
    for (int round = 0; round < 20; ++round) {
      raw_times.push_back(microseconds(raw, runs));
      own_times.push_back(microseconds(own, runs));
      ratios.push_back(own_times.back() / raw_times.back());
    }
    kept.insert(kept.end(), {raw, own});
  }
  std::printf("| %d | %s | %.2f µs | %.2f µs | %.3f |\n", nodes, describe(x).c_str(),
              median(raw_times), median(own_times), median(ratios));
}

}  // namespace

int main() {
  if (Runtime::load().api_version() < 24) {
    std::puts("The C API's side of this benchmark needs ONNX Runtime 1.24.");
    return EXIT_FAILURE;
  }
  std::puts("| Nodes | Tensor | C API | Mortar | Ratio |\n|---|---|---|---|---|");
  compare(1, {1, 1});
  compare(1, {64, 64});
  compare(1, {512, 512});
  compare(100, {1, 1});
  compare(100, {64, 64});
}
