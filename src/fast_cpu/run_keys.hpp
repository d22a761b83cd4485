#pragma once

// The entries that the provider reads and Mortar's sessions write.

namespace mortar::fast_cpu {

/// Any text, by which the run can be stopped. A plug-in cannot see the runtime's own flag.
constexpr const char* run_name_key = "ep.mortarfastcpu.run_name";

/// A dynamic option of the session, which stops the runs in progress that have its value as name.
constexpr const char* stop_run_key = "ep.mortarfastcpu.stop_run";

/// The provider's option flush_denormals, as the entry of a session that may not name the provider.
constexpr const char* flush_denormals_key = "ep.mortarfastcpu.flush_denormals";

/// The runtime's own request to give memory back after a run.
constexpr const char* shrink_key = "memory.enable_memory_arena_shrinkage";

}  // namespace mortar::fast_cpu
