// What no public call can show on this machine: other machines' CPU limits, and Windows' provider.

#include <gmock/gmock.h>

#include <mortar/providers.hpp>

#include "providers/kind.hpp"
#include "runtime/access.hpp"
#include "runtime/cores.hpp"
#include "session/device_copy.hpp"
#include "support/files.hpp"
#include "value/native_memory.hpp"

namespace mortar::test {
namespace {

std::optional<int> quota(const KeyValues& files) {
  const TemporaryFolder root;
  for (const auto& [name, contents] : files) root.write(name, contents);
  return detail::cgroup_cpu_quota(root.path());
}

TEST(Cores, FollowACgroupV2Quota) {
  const std::pair<std::string, std::string> member{"proc/self/cgroup", "0::/pod/app\n"};
  EXPECT_EQ(quota({member, {"sys/fs/cgroup/pod/app/cpu.max", "200000 100000\n"}}), 2);
  EXPECT_EQ(quota({member, {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(quota({member,
                   {"sys/fs/cgroup/pod/app/cpu.max", "800000 100000\n"},
                   {"sys/fs/cgroup/pod/cpu.max", "250000 100000\n"}}),
            3);
  EXPECT_EQ(quota({member, {"sys/fs/cgroup/pod/app/cpu.max", "max 100000\n"}}), std::nullopt);
}

TEST(Cores, FollowACgroupV1Quota) {
  const auto with = [](const std::string& microseconds) {
    return quota({{"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n"},
                  {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", microseconds},
                  {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(with("200000\n"), 2);
  EXPECT_EQ(with("-1\n"), std::nullopt);
  EXPECT_EQ(quota({}), std::nullopt);
}

TEST(Cores, CountSiblingThreadsOnce) {
  const TemporaryFolder root;
  for (const auto& [cpu, siblings] :
       KeyValues{{"0", "0,2"}, {"1", "1,3"}, {"2", "0,2"}, {"3", "1,3"}}) {
    root.write("sys/devices/system/cpu/cpu" + cpu + "/topology/thread_siblings_list", siblings);
  }
  EXPECT_EQ(detail::count_physical_cores({0, 1, 2, 3}, root.path()), 2);
  EXPECT_EQ(detail::count_physical_cores({0, 2}, root.path()), 1);
}

TEST(DirectMl, GetsTheSettingsThatItRequires) {
  const auto adjusted = [](Provider provider) {
    SessionOptions options{.branch_threads = 4};
    detail::directml_kind().adjust(options, provider.options);
    EXPECT_TRUE(provider.options.empty());
    return options;
  };
  const SessionOptions plain = adjusted(DirectMl{});
  EXPECT_EQ(plain.branch_threads, 0);
  EXPECT_FALSE(plain.memory_pattern);
  EXPECT_EQ(plain.optimization, Optimization::all);
  EXPECT_TRUE(plain.config.empty());

  const SessionOptions careful = adjusted(DirectMl{.static_shape_workaround = true});
  EXPECT_EQ(careful.optimization, Optimization::basic);
  EXPECT_EQ(careful.config, (KeyValues{{"ep.dml.disable_graph_fusion", "1"}}));
}

TEST(DirectMl, HasMemoryNumberZeroOnEveryAdapter) {
  const detail::Environment& env = detail::Access::environment(Runtime::load());
  const auto native_id = [&](Device device) {
    return env.get<int>(env.api.MemoryInfoGetId, detail::memory_info_of(env, device));
  };
  EXPECT_EQ(native_id(Device::directml(1)), 0);
  EXPECT_EQ(native_id(Device::cuda(1)), 1);
}

TEST(TensorRt, LeavesCopiesToCuda) {
  const std::vector<Provider> copying = detail::providers_for_copying(
      {TensorRt{.device_id = 1, .fp16 = true, .graphs = true}, Cuda{.device_id = 1}});
  ASSERT_EQ(copying.size(), 1);
  EXPECT_EQ(copying[0].name, "cuda");
  EXPECT_EQ(copying[0].options, (KeyValues{{"device_id", "1"}}));
}

}  // namespace
}  // namespace mortar::test
