#include <gmock/gmock.h>

#include <mortar/tensor.hpp>

#include "support/errors.hpp"

namespace mortar::test {
namespace {

using testing::ElementsAre;

TEST(Shape, RefusesNegativeAndOverflowingSizes) {
  EXPECT_TRUE(throws(invalid, {"[-1,3]", "negative"}, [] { Tensor<float>({-1, 3}); }));
  EXPECT_TRUE(
      throws(ErrorCode::limit_exceeded, {"overflows"}, [] { Shape{1LL << 32, 1LL << 32}; }));
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"overflows"}, [] { Shape{0, 1LL << 62, 4}; }));
  EXPECT_EQ(Shape({2, 3})[-1], 3);
  EXPECT_TRUE(throws(invalid, {"no axis 2"}, [] { Shape({2, 3})[2]; }));
}

TEST(Shape, TakesAnyMixOfIntegers) {
  const std::vector<float> values(3);
  const int width = 4;
  EXPECT_EQ(Tensor<float>({1, values.size(), width, 2U}).shape(), Shape({1, 3, 4, 2}));
  EXPECT_EQ(TensorView<const float>({values.size()}, values).shape(), Shape({3}));
  EXPECT_EQ(Shape({1, 1, 1, 1, 1, 1, values.size()})[6], 3);
  EXPECT_TRUE(throws(invalid, {"[-1]"}, [&] { Shape{values.size() - 4}; }));
}

TEST(Tensor, SlicesShareItsMemory) {
  Tensor<int> tensor({2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7});
  EXPECT_EQ(tensor.slice(1).shape(), Shape({2, 2}));
  EXPECT_THAT(std::as_const(tensor).slice(1, 0).data(), ElementsAre(4, 5));
  tensor.slice(1).slice(1)(0) = 9;
  EXPECT_EQ(tensor.slice(1, 1, 0)(), 9);
  EXPECT_TRUE(Tensor<int>({3, 0}).slice(2).data().empty());
  EXPECT_TRUE(throws(invalid, {"slice [0,2]", "[2,2,2]"}, [&] { tensor.slice(0, 2); }));
  EXPECT_TRUE(throws(invalid, {"slice [-1]"}, [&] { tensor.slice(-1); }));
  EXPECT_TRUE(throws(invalid, {"slice [0,0,0,0]"}, [&] { tensor.slice(0, 0, 0, 0); }));
}

TEST(Tensor, StartsAlignedAndZeroed) {
  const Tensor<float> tensor({2, 3});
  EXPECT_THAT(tensor.data(), testing::Each(0));
  EXPECT_EQ(tensor.byte_size(), 24);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.raw_data()) % 64, 0);
  EXPECT_EQ(Tensor<int>::scalar(4)(), 4);
  EXPECT_TRUE(Tensor<int>({3, 0}).data().empty());
  EXPECT_THAT((Tensor<bool>({2}, {true, false}).data()), ElementsAre(true, false));
}

TEST(Tensor, IndexesWithChecks) {
  Tensor<int> tensor({2, 3}, {0, 1, 2, 3, 4, 5});
  tensor(1, 0) = 30;
  EXPECT_THAT(tensor.data(), ElementsAre(0, 1, 2, 30, 4, 5));
  EXPECT_EQ(tensor.reshaped({3, 2})(2, 1), 5);
  EXPECT_TRUE(throws(invalid, {"[0,3]", "[2,3]"}, [&] { tensor(0, 3); }));
  EXPECT_TRUE(throws(invalid, {"[1]"}, [&] { tensor(1); }));
  EXPECT_TRUE(throws(invalid, {"cannot reshape"}, [&] { tensor.reshaped({4}); }));
}

TEST(Tensor, AdoptsAVectorWithoutACopy) {
  std::vector<double> values{1, 2, 3};
  const double* address = values.data();
  EXPECT_EQ(Tensor<double>({3}, std::move(values)).raw_data(), address);
  EXPECT_TRUE(
      throws(invalid, {"needs 4 values, got 3"}, [] { Tensor<double>({2, 2}, {1, 2, 3}); }));
}

TEST(Tensor, CallsItsDeleterWhenTheLastCopyGoes) {
  std::array<float, 2> buffer{1, 2};
  int deletions = 0;
  AnyTensor last;
  {
    Tensor<float> first({2}, buffer.data(), [&](float*) { ++deletions; });
    const Tensor<float> separate = first.clone();
    last = first;
    first(0) = 5;
    EXPECT_EQ(separate(0), 1);
  }
  EXPECT_EQ(last.as<float>()(0), 5);
  EXPECT_EQ(deletions, 0);
  last = {};
  EXPECT_EQ(deletions, 1);
}

TEST(Views, BorrowAndCheckTheirType) {
  std::vector<float> storage{1, 2};
  const TensorView<float> writable({2}, storage);
  const AnyMutableView erased = writable;
  erased.view<float>()(1) = 7;
  const TensorView<const float> readable = writable;
  EXPECT_THAT(AnyView(readable).view<float>().data(), ElementsAre(1, 7));
  EXPECT_TRUE(throws(invalid, {"float32[2] as int32"}, [&] { erased.view<int>(); }));
  EXPECT_TRUE(throws(invalid, {"null"}, [] { AnyView(ElementType::int8, {1}, nullptr); }));
  static_assert(!std::is_constructible_v<AnyMutableView, TensorView<const float>>);
  static_assert(!std::is_constructible_v<AnyMutableView, const AnyTensor&>);
}

template <class T>
concept takes_bare_numbers = requires { T{101, 2023}; } || requires { T{101}; };
static_assert(takes_bare_numbers<Shape> && !takes_bare_numbers<Tensor<std::int64_t>>);
static_assert(!std::constructible_from<Tensor<std::int64_t>, std::vector<std::int64_t>>);
static_assert(std::constructible_from<Tensor<float>, std::vector<std::int64_t>>);
static_assert(Element<signed char> && !Element<char>);

TEST(Tensor, TakesItsShapeFirstInEitherKindOfBracket) {
  EXPECT_EQ(Tensor<std::int64_t>({}).shape(), Shape());
  EXPECT_EQ(Tensor<std::int64_t>({0}).shape(), Shape{0});
  EXPECT_EQ((Tensor<std::int64_t>{{1}, {7}}(0)), 7);
}

TEST(DeviceMemory, KeepsEachDescriptionOfIt) {
  const Device mistaken("Cuda", 5, Hardware::gpu, true);
  EXPECT_FALSE(Device::cuda(5).host_accessible());
  EXPECT_EQ(Device::cuda(5), mistaken);
  EXPECT_NE(Device::cuda(5), Device::cuda(6));
}

TEST(DeviceMemory, CannotBeReadFromTheHost) {
  float never_read = 0;
  const TensorView<float> tensor({1}, &never_read, Device::cuda(1));
  EXPECT_TRUE(throws(invalid, {"Cuda:1", "download"}, [&] { tensor.data(); }));
  EXPECT_TRUE(throws(invalid, {"Cuda:1"}, [&] { tensor(0); }));
  EXPECT_TRUE(throws(invalid, {"Cuda:1"}, [&] { tensor.bytes(); }));
  EXPECT_TRUE(throws(invalid, {"Cuda:1"}, [&] { tensor.clone(); }));
  EXPECT_TRUE(throws(invalid, {"Cuda:1"}, [&] { tensor.number_at(0); }));
  EXPECT_EQ(to_string(tensor), "float32[1] on Cuda:1");
  EXPECT_EQ(TensorView<float>({1}, &never_read, Device::cuda_pinned())(0), 0);
}

TEST(PackedTensors, CountElementsAndRoundBytesUp) {
  Tensor<UInt4x2> tensor({3});
  ASSERT_EQ(tensor.data().size(), 2);
  tensor.data()[0].set(1, 99);
  tensor.data()[1].set(0, 2);
  EXPECT_EQ(to_string(tensor), "uint4[3] [0, 15, 2]");
  Float4x2 pair;
  pair.set(0, -2.6F);
  pair.set(1, 100);
  EXPECT_THAT((std::array{pair.get(0), pair.get(1)}), ElementsAre(-3, 6));
}

TEST(Printing, IsReadableAndShort) {
  EXPECT_EQ(to_string(Tensor<float>({2, 2}, {1, 0.5, -2, 1e-9F})),
            "float32[2,2]\n[[1, 0.5],\n [-2, 1e-09]]");
  EXPECT_EQ(to_string(Tensor<std::uint8_t>({1000})), "uint8[1000] [0, 0, 0, ..., 0, 0, 0]");
  EXPECT_EQ(to_string(Tensor<std::int64_t>::scalar(-9007199254740993)),
            "int64[] -9007199254740993");
  EXPECT_EQ(to_string(Tensor<std::string>({1}, {"a\"\n"})), R"(string[1] ["a\"\x0a"])");
  EXPECT_EQ(to_string(Tensor<std::complex<float>>::scalar({1, -2})), "complex64[] 1-2i");
  EXPECT_EQ(to_string(Tensor<bool>({0, 2})), "bool[0,2]");
}

}  // namespace
}  // namespace mortar::test
