#pragma once

namespace mortar::fast_cpu {

/// The instructions that this processor has and the system supports.
struct Instructions {
  bool avx2 = false;
  bool avx_vnni = false;
  bool avx512 = false;
  bool avx512_vnni = false;
  /// Only AMD's: Intel's `vdpbf16ps` is slower than its float32.
  bool fast_avx512_bf16 = false;
  bool amx = false;
  bool neon_dot = false;
  bool neon_matrices = false;  ///< i8mm
};

Instructions read_instructions();

/// Asks the system to let this process use AMX's registers. False if it refuses.
bool ask_for_tiles();

}  // namespace mortar::fast_cpu
