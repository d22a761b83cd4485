// A program of its own, because it replaces operator new for the whole process.

#include <gtest/gtest.h>
#include <onnxruntime_c_api.h>

#include <cstdlib>

#include <mortar/native.hpp>

#include "support/models.hpp"

namespace {
thread_local std::size_t allocations = 0;
}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }

namespace mortar::test {
namespace {

TEST(PreparedCall, AllocatesNothingBeyondTheRuntimesOwnRun) {
  static OrtApi table = native::api(Runtime::load());
  static std::size_t by_the_runtime = 0;
  table.Run = [](auto... arguments) noexcept {
    const std::size_t before = allocations;
    OrtStatus* status = native::api(Runtime::load()).Run(arguments...);
    by_the_runtime += allocations - before;
    return status;
  };
  const Runtime counted = Runtime::from_api(&table, Runtime::load().api_version(), "counted");
  PreparedCall call = load(sum_and_product_model(), {.runtime = counted}).prepare();
  const Tensor<float> input({2}, {2, 3});
  Tensor<float> sum({2});
  Tensor<float> product({2});
  const auto by_mortar = [&] {
    allocations = by_the_runtime = 0;
    call.run({input, input}, {sum, product});
    return allocations - by_the_runtime;
  };
  EXPECT_GT(by_mortar(), 0);
  EXPECT_EQ(by_mortar(), 0);
  EXPECT_EQ(product(1), 9);
}

}  // namespace
}  // namespace mortar::test
