#pragma once

// The table that programs get: the real one, but for the calls on options, loads and devices.

#include <onnxruntime_c_api.h>

namespace mortar::accelerate {

/// fast-cpu needs the first, and the length of the table is known up to the second.
constexpr int oldest_api = 23;
constexpr int newest_api = 32;

/// `real` has the entries of `version`. There is one table, so the first call's arguments hold.
const OrtApi& forwarding_table(const OrtApi& real, int version);

/// From now on, the program may change options through the real table.
void distrust_options();

/// The signature of the calls that the runtime exports to add a provider.
using AddProvider = OrtStatus*(OrtSessionOptions* options, int argument);

OrtStatus* add_cpu(AddProvider* add, OrtSessionOptions* options, int use_arena);
OrtStatus* add_accelerator(AddProvider* add, OrtSessionOptions* options, int argument);

}  // namespace mortar::accelerate
