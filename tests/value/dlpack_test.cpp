#include <dlpack/dlpack.h>
#include <gmock/gmock.h>

#include <mortar/dlpack.hpp>

#include "support/errors.hpp"

namespace mortar::test {
namespace {

TEST(Dlpack, SharesMemoryAndKeepsItAlive) {
  DLManagedTensor* exported = to_dlpack(Tensor<std::int16_t>({2, 3}, {1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(exported->dl_tensor.dtype.code, kDLInt);
  EXPECT_EQ(exported->dl_tensor.dtype.bits, 16);
  EXPECT_EQ(exported->dl_tensor.strides[0], 3);
  const void* address = exported->dl_tensor.data;
  const AnyTensor back = from_dlpack(exported);
  EXPECT_EQ(back.raw_data(), address);
  EXPECT_EQ(back.as<std::int16_t>()(1, 2), 6);
}

TEST(Dlpack, CopiesStridedMemoryAndAlwaysCallsTheDeleter) {
  std::array<float, 7> storage{-1, 1, 2, 3, 4, 5, 6};
  std::array<std::int64_t, 2> shape{3, 2};
  std::array<std::int64_t, 2> strides{1, 3};
  int deletions = 0;
  DLManagedTensor transposed{
      {storage.data(),
       {kDLCPU, 0},
       2,
       {kDLFloat, 32, 1},
       shape.data(),
       strides.data(),
       sizeof(float)},
      &deletions,
      [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  const AnyTensor copy = from_dlpack(&transposed);
  EXPECT_THAT(copy.view<float>().data(), testing::ElementsAre(1, 4, 2, 5, 3, 6));

  transposed.dl_tensor.dtype.lanes = 4;
  EXPECT_TRUE(throws(ErrorCode::unsupported, {"4 lanes"}, [&] { from_dlpack(&transposed); }));
  EXPECT_EQ(deletions, 2);
}

TEST(Dlpack, CarriesTheDeviceButNotStrings) {
  float never_read = 0;
  const AnyTensor on_gpu(ElementType::float32, {1}, &never_read, nullptr, Device::cuda(2));
  EXPECT_EQ(from_dlpack(to_dlpack(on_gpu)).device(), Device::cuda(2));
  EXPECT_TRUE(
      throws(ErrorCode::unsupported, {"string"}, [] { to_dlpack(Tensor<std::string>({1})); }));
}

}  // namespace
}  // namespace mortar::test
