#include "runtime/cores.hpp"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <set>
#include <string>
#include <thread>

#include <mortar/runtime.hpp>

#include "support/text.hpp"
#include "support/windows.hpp"

#if defined(__linux__)
#include <sched.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace mortar {
namespace fs = std::filesystem;
namespace {

std::optional<int> quota_in(const fs::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  // No limit is written "max" in v2 and -1 in v1.
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>((quota + period - 1) / period);
}

#if defined(_WIN32)
/// The physical cores that the process may use, or 0.
int allowed_cores() {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  DWORD size = 0;
  GetLogicalProcessorInformationEx(RelationProcessorCore, nullptr, &size);
  std::vector<std::byte> records(size);
  const auto record_at = [&](DWORD offset) {
    return reinterpret_cast<SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX*>(records.data() + offset);
  };
  if (!GetLogicalProcessorInformationEx(RelationProcessorCore, record_at(0), &size)) return 0;
  int cores = 0;
  for (DWORD offset = 0; offset < size; offset += record_at(offset)->Size) {
    // A mask that restricts the process does so to one group of processors.
    const GROUP_AFFINITY& core = record_at(offset)->Processor.GroupMask[0];
    if (allowed == all || (core.Group == 0 && (core.Mask & allowed) != 0)) ++cores;
  }
  return cores;
}
#elif defined(__APPLE__)
/// The performance cores. Threads that share a run evenly would wait for one on a slower core.
int allowed_cores() {
  for (const char* name : {"hw.perflevel0.physicalcpu", "hw.physicalcpu"}) {
    int cores = 0;
    std::size_t size = sizeof cores;
    if (sysctlbyname(name, &cores, &size, nullptr, 0) == 0 && cores > 0) return cores;
  }
  return 0;
}
#else
int allowed_cores() {
  std::vector<int> processors;
#if defined(__linux__)
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) {
    for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
      if (CPU_ISSET(processor, &mask)) processors.push_back(processor);
    }
  }
#endif
  return detail::count_physical_cores(processors, "/");
}
#endif

}  // namespace

std::optional<int> detail::cgroup_cpu_quota(const fs::path& root) {
  std::optional<int> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is "id:controllers:path", with no controllers in v2.
  for (std::string line; std::getline(memberships, line);) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && concat(',', controllers, ',').find(",cpu,") == std::string::npos) {
      continue;
    }
    // In a container the path may be the host's, and the limit is then at the mount's top.
    for (fs::path group = fs::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      if (const auto quota = quota_in(root / "sys/fs/cgroup" / controllers / group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

int detail::count_physical_cores(const std::vector<int>& processors, const fs::path& root) {
  std::set<std::string> cores;
  for (const int processor : processors) {
    std::string siblings = concat(processor);
    std::ifstream(
        root / concat("sys/devices/system/cpu/cpu", processor, "/topology/thread_siblings_list")) >>
        siblings;
    cores.insert(siblings);
  }
  return static_cast<int>(cores.size());
}

int available_cores() {
  int cores = allowed_cores();
  if (cores == 0) cores = static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(cores, detail::cgroup_cpu_quota("/").value_or(cores)));
}

}  // namespace mortar
