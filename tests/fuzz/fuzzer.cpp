// libFuzzer's entry. MORTAR_FUZZ_TARGET names the target.

#include <cstdint>

#include "fuzz/targets.hpp"
#include "support/files.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const mortar::fuzz::Target target =
      mortar::fuzz::find_target(mortar::detail::environment_variable("MORTAR_FUZZ_TARGET"));
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
