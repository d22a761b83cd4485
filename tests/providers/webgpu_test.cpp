// Real device memory, on Chromium's software Vulkan driver.

#include <gmock/gmock.h>
#include <onnxruntime_c_api.h>

#include <mortar/binding.hpp>
#include <mortar/loop.hpp>
#include <mortar/native.hpp>

#include "providers/fixtures.hpp"
#include "support/errors.hpp"
#include "support/stateful_models.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;

struct WebGpuSession : testing::Test {
  const SessionOptions options{
      .runtime = gpu_runtime(), .providers = {WebGpu{}}, .strict = true, .verify = Verification{}};
  const Session session = load(sum_and_product_model(), options);
  const Allocator memory = session.allocator(Device::webgpu());
};

TEST_F(WebGpuSession, ReportsItsProviderAndDevices) {
  EXPECT_THAT(placement(session), ElementsAre("webgpu=2", "cpu=0"));
  EXPECT_THAT(session.devices(), ElementsAre(Device::webgpu(), Device::cpu()));
}

TEST_F(WebGpuSession, CopiesExplicitlyAndNeverReadsTheDevice) {
  const AnyTensor first = memory.upload(Tensor<float>({3}, {1, 2, 3}));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"WebGPU"}, [&] { first.as<float>().data(); }));
  AnyTensor second = memory.allocate(ElementType::float32, {3});
  memory.copy(first, second);
  EXPECT_THAT(values_of<float>(memory.download(second)), ElementsAre(1, 2, 3));

  const TensorView<const float> raw({3}, static_cast<const float*>(first.raw_data()),
                                    Device::webgpu());
  EXPECT_THAT(values_of<float>(session.run({raw, second})["sum"]), ElementsAre(2, 4, 6));
}

TEST_F(WebGpuSession, FeedsOneSessionsOutputToTheNextAtChangingShapes) {
  Binding first(session);
  Binding second(load(sum_and_product_model(), options));
  first.bind_output("sum", Device::webgpu());
  second.bind_output("product", Device::webgpu());
  std::vector<AnyTensor> results;
  for (const std::vector<float>& values : {std::vector<float>{1}, {2, 3}, {4}}) {
    const Tensor<float> input({std::ssize(values)}, values);
    first.bind_input("left", input);
    first.bind_input("right", input);
    first.synchronize_inputs();
    const Value doubled = first.run()["sum"];
    EXPECT_EQ(doubled.tensor().device(), Device::webgpu());
    second.bind_input("left", doubled);
    second.bind_input("right", input);
    results.push_back(second.run()["product"].tensor());
    second.synchronize_outputs();
  }
  EXPECT_THAT(values_of<float>(memory.download(results[0])), ElementsAre(2));
  EXPECT_THAT(values_of<float>(memory.download(results[1])), ElementsAre(8, 18));
  EXPECT_THAT(values_of<float>(memory.download(results[2])), ElementsAre(32));
}

TEST_F(WebGpuSession, WritesIntoADeviceTensor) {
  const Tensor<float> input({2}, {3, 4});
  AnyTensor product = memory.allocate(ElementType::float32, {2});
  session.run_into({input, input}, {{"product", product}});
  EXPECT_THAT(values_of<float>(memory.download(product)), ElementsAre(9, 16));
}

TEST_F(WebGpuSession, KeepsALoopsStateOnTheDevice) {
  const SessionOptions on_gpu{.runtime = options.runtime, .providers = options.providers};
  Loop loop(load(growing_cache_model(), on_gpu));
  loop.run({Tensor<float>({1, 2}, {1, 2})});
  EXPECT_EQ(loop.state()[0].tensor().device(), Device::webgpu());
  Loop fork = loop;
  const Tensor<float> three({1, 1}, {3});
  EXPECT_THAT(values_of<float>(loop.run({three})["seen"]), ElementsAre(-1, -2, -3));
  EXPECT_THAT(values_of<float>(fork.run({three}, {.outputs = {"present.0"}})[0]),
              ElementsAre(1, 2, 3));
}

TEST(WebGpuCopies, GoThroughAModelAtAnyRankIfTheRuntimeCannotMakeThem) {
  static OrtApi table = native::api(gpu_runtime());
  table.CopyTensors = [](auto...) noexcept { return table.CreateStatus(ORT_NOT_IMPLEMENTED, ""); };
  const Session session =
      load(sum_and_product_model(), {.runtime = Runtime::from_api(&table, 24, "no copies"),
                                     .providers = {WebGpu{.graphs = true}}});
  const Allocator memory = session.allocator(Device::webgpu());
  for (const Tensor<float>& tensor :
       {Tensor<float>::scalar(7), Tensor<float>({2, 1, 2}, {1, 2, 3, 4})}) {
    const AnyTensor back = memory.download(memory.upload(tensor));
    EXPECT_EQ(back.shape(), tensor.shape());
    EXPECT_EQ(values_of<float>(back), values_of<float>(tensor));
  }
  for (const float value : {2.0F, 3.0F}) {
    const Tensor<float> input({1}, {value});
    EXPECT_THAT(values_of<float>(session.run({input, input})["sum"]), ElementsAre(2 * value));
  }
}

TEST(WebGpuOptions, ReachTheProvider) {
  EXPECT_TRUE(throws(ErrorCode::provider_failed, {"preferred layout"}, [] {
    load(convolution_model(), {.runtime = gpu_runtime(),
                               .providers = {WebGpu{.extra = {{"preferredLayout", "sideways"}}}}});
  }));
  const Session session =
      load(convolution_model(), {.runtime = gpu_runtime(),
                                 .providers = {WebGpu{.layout = WebGpu::Layout::nchw}},
                                 .verify = Verification{.random = {.dynamic_size = 4}}});
  EXPECT_LT(session.report().verified_error.value(), 1e-5);
}

}  // namespace
}  // namespace mortar::test
