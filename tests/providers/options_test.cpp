#include <gmock/gmock.h>

#include <mortar/providers.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace mortar::test {
namespace {

void expect_text(const Provider& typed, std::string_view text) {
  const Provider parsed = Provider::parse(text);
  EXPECT_EQ(typed.name, parsed.name);
  EXPECT_EQ(typed.options, parsed.options);
}

TEST(TypedOptions, BecomeTheProvidersOwnKeys) {
  int stream = 0;
  expect_text(
      Cuda{.device_id = 1,
           .arena_growth = ArenaGrowth::same_as_requested,
           .convolution_search = Cuda::ConvolutionSearch::heuristic,
           .memory_limit = 1024,
           .stream = &stream,
           .graphs = true,
           .tf32 = false},
      "cuda:device_id=1,arena_extend_strategy=kSameAsRequested,cudnn_conv_algo_search=HEURISTIC,"
      "gpu_mem_limit=1024,enable_cuda_graph=1,use_tf32=0,has_user_compute_stream=1,user_compute_"
      "stream=" +
          std::to_string(reinterpret_cast<std::uintptr_t>(&stream)));
  expect_text(TensorRt{.fp16 = true, .profile = {.min = "a:1x2,b:1"}},
              "tensorrt:device_id=0,trt_profile_min_shapes=a:1x2,b:1,trt_fp16_enable=1");
  expect_text(CoreMl{.compute_units = CoreMl::ComputeUnits::cpu_and_gpu,
                     .format = CoreMl::Format::ml_program,
                     .subgraphs = true},
              "coreml:MLComputeUnits=CPUAndGPU,ModelFormat=MLProgram,EnableOnSubgraphs=1");
  expect_text(OpenVino{.device_type = "AUTO:GPU,CPU", .threads = 2},
              "openvino:device_type=AUTO:GPU,CPU,num_of_threads=2");
  expect_text(Cuda{.device_id = 1, .extra = {{"device_id", "2"}, {"sdpa_kernel", "1"}}},
              "cuda:device_id=2,sdpa_kernel=1");
  expect_text(Qnn{}, "qnn");
  expect_text(FastCpu{}, "fast-cpu");
  expect_text(FastCpu{.precision = Precision::exact}, "fast-cpu:precision=exact");
  expect_text(FastCpu{.isa = "avx2", .precision = Precision::int8},
              "fast-cpu:isa=avx2,precision=int8");
}

TEST(ProviderText, SetsTheLibraryAndRefusesNonsense) {
  const Provider provider = Provider::parse(" mine: library = /a b/c=d.so, required=true ");
  EXPECT_EQ(provider.library, "/a b/c=d.so");
  EXPECT_TRUE(provider.required);
  EXPECT_TRUE(provider.options.empty());
  for (const char* text :
       {"", ":a=1", "cuda:device_id", "cuda:=1", "cuda,cpu", "cuda:a,b=1", "cuda:required=maybe"}) {
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"expected"}, [&] { Provider::parse(text); }))
        << text;
  }
  EXPECT_TRUE(throws(ErrorCode::limit_exceeded, {"16384"},
                     [] { Provider::parse("cuda:a=" + std::string(16384, '1')); }));
}

TEST(PreloadCuda, LoadsDependenciesFirst) {
  const std::filesystem::path root = MORTAR_TEST_BUILT "/fake-cuda";
  EXPECT_TRUE(throws(ErrorCode::provider_failed, {"libcublas", "libcudart.so.99"},
                     [&] { preload_cuda(root / "cublas"); }));
  const auto loaded = preload_cuda(root);
  ASSERT_EQ(loaded.size(), 2);
  EXPECT_EQ(loaded[0].filename(), "libcudart.so.99");
  EXPECT_TRUE(throws(ErrorCode::not_found, {"no CUDA libraries"},
                     [] { preload_cuda(TemporaryFolder().path()); }));
}

TEST(ProviderName, IsReportedInOneSpelling) {
  EXPECT_EQ(Provider{"CUDAExecutionProvider"}.reported_name(), "cuda");
  EXPECT_EQ(Provider{"Mine"}.reported_name(), "Mine");
}

TEST(ProviderName, OnlyTheStockProviderAndFastCpuCountAsTheCpu) {
  for (const char* name : {"cpu", "CPUExecutionProvider", "fast-cpu", "MortarFastCpu"})
    EXPECT_TRUE(Provider{name}.is_cpu()) << name;
  for (const char* name : {"cuda", "xnnpack", "auto", "accelerator", "Mine"})
    EXPECT_FALSE(Provider{name}.is_cpu()) << name;
}

}  // namespace
}  // namespace mortar::test
