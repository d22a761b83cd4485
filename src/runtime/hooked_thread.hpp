#pragma once

#include <onnxruntime_c_api.h>

namespace mortar::detail {

/// An OrtCustomCreateThreadFn. `hook` is a `const std::function<void()>*` that outlives the call,
/// and the thread calls it before it works.
OrtCustomThreadHandle start_hooked_thread(void* hook, OrtThreadWorkerFn work, void* argument);

void join_hooked_thread(OrtCustomThreadHandle thread);

}  // namespace mortar::detail
