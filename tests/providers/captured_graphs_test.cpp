// WebGPU's captured graphs are replayed by the same code of the runtime as CUDA's.

#include <gmock/gmock.h>

#include <mortar/binding.hpp>

#include "providers/fixtures.hpp"
#include "support/errors.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;

Tensor<float> pair(float first, float second) { return Tensor<float>({2}, {first, second}); }

struct CapturedGraph : testing::Test {
  std::vector<float> read(const Value& value) const {
    return values_of<float>(memory.download(value.tensor()));
  }

  const Session session = load(
      sum_and_product_model(),
      {.runtime = gpu_runtime(), .providers = {WebGpu{.graphs = true}}, .verify = Verification{}});
  const Allocator memory = session.allocator(Device::webgpu());
};

TEST_F(CapturedGraph, SeesInputsThatAreBoundAgain) {
  Binding binding(session);
  binding.bind_input("right", pair(1, 10));
  binding.bind_output("sum", Device::webgpu());
  std::vector<Value> states{memory.upload(pair(0, 0))};
  for (int step = 0; step < 4; ++step) {
    binding.bind_input("left", states.back());
    states.push_back(binding.run()["sum"]);
  }
  EXPECT_EQ(states[4].tensor().device(), Device::webgpu());
  EXPECT_THAT(read(states[4]), ElementsAre(4, 40));
  EXPECT_THAT(read(states[1]), ElementsAre(1, 10));
  EXPECT_THAT(read(states[0]), ElementsAre(0, 0));
}

TEST_F(CapturedGraph, ServesEveryWayToRunAtTheFirstShapes) {
  EXPECT_THAT(read(session.run({pair(1, 2), pair(3, 4)}, {.outputs = {"sum"}})[0]),
              ElementsAre(4, 6));
  EXPECT_THAT(read(session.run({pair(5, 6), pair(7, 8)})["product"]), ElementsAre(35, 48));
  PreparedCall call = session.prepare({"left", "right"}, {"product"});
  Tensor<float> factor = pair(1, 1);
  Tensor<float> product({2});
  for (const float value : {2.0F, 3.0F}) {
    factor(0) = value;
    call.run({factor, factor}, {product});
    EXPECT_THAT(read(product), ElementsAre(value * value, 1));
  }
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"captured graph", "must stay float32[2]"},
                     [&] { session.run({Tensor<float>({3}), Tensor<float>({3})}); }));
}

TEST_F(CapturedGraph, UsesTheCallersDeviceTensorsInPlaceAndThenNoOthers) {
  AnyTensor left = memory.upload(pair(1, 2));
  Binding binding(session);
  binding.bind_input("left", left);
  binding.bind_input("right", memory.upload(pair(10, 20)));
  binding.bind_output("sum", memory.allocate(ElementType::float32, {2}));
  EXPECT_THAT(read(binding.run()["sum"]), ElementsAre(11, 22));
  memory.copy(pair(3, 4), left);
  EXPECT_THAT(read(binding.run()["sum"]), ElementsAre(13, 24));

  binding.bind_input("left", memory.upload(pair(5, 6)));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"\"left\" must stay the tensor"},
                     [&] { binding.run(); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"must stay the tensor"},
                     [&] { session.run({left, left}); }));
}

}  // namespace
}  // namespace mortar::test
