#include "fast_cpu/machine.hpp"

#include <algorithm>

#include "support/cpuid.hpp"

#if defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__linux__)
#include <fstream>
#include <string>
#endif

namespace mortar::fast_cpu {

namespace {

/// Of the data cache at `level`, or zero.
Index reported_bytes([[maybe_unused]] unsigned level) {
#if defined(MORTAR_X64)
  constexpr unsigned instruction_cache = 2;
  // Intel's leaf and AMD's have one format.
  for (const unsigned leaf : {4U, 0x8000001DU}) {
    for (unsigned cache = 0; cache < 8; ++cache) {
      const auto [a, b, c, d] = detail::read_cpuid(leaf, cache);
      if ((a & 31) == 0) break;
      if ((a >> 5 & 7) != level || (a & 31) == instruction_cache) continue;
      return Index{(b >> 22) + 1} * ((b >> 12 & 1023) + 1) * ((b & 4095) + 1) * (c + 1);
    }
  }
  return 0;
#elif defined(__APPLE__)
  // Level 0 is the fastest kind of core. The number may fill only the low half of `bytes`.
  Index bytes = 0;
  std::size_t size = sizeof bytes;
  const char* name = level == 1 ? "hw.perflevel0.l1dcachesize" : "hw.perflevel0.l2cachesize";
  return sysctlbyname(name, &bytes, &size, nullptr, 0) == 0 ? bytes : 0;
#elif defined(__linux__)
  Index kibibytes = 0;
  std::ifstream("/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(level == 1 ? 0 : 2) +
                "/size") >>
      kibibytes;
  return kibibytes * 1024;
#else
  return 0;
#endif
}

Caches read_caches() {
  Caches found;
  // A virtual machine may report nonsense, and a cluster of cores may share its second cache.
  if (const Index bytes = reported_bytes(1))
    found.first = std::clamp<Index>(bytes, 1 << 14, 1 << 17);
  if (const Index bytes = reported_bytes(2))
    found.second = std::clamp<Index>(bytes, 1 << 18, 1 << 21);
  return found;
}

const Caches this_processors = read_caches();

}  // namespace

const Caches& caches() { return this_processors; }

}  // namespace mortar::fast_cpu
