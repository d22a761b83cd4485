#pragma once

// Run configuration entries that the provider reads and Mortar's sessions write.

namespace mortar::fast_cpu {

/// The address, in decimal, of a std::atomic<bool> that ends the run when it is set. A plug-in
/// cannot see the runtime's own flag.
constexpr const char* stop_flag_key = "ep.mortarfastcpu.stop_flag";

/// The runtime's own request to give memory back after a run.
constexpr const char* shrink_key = "memory.enable_memory_arena_shrinkage";

}  // namespace mortar::fast_cpu
