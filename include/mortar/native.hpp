#pragma once

// The C API's handles, for calls that Mortar does not wrap. They stay Mortar's: release none.
// Use no table entry newer than `Runtime::api_version()`.

#include <mortar/session.hpp>

struct OrtEnv;
struct OrtSession;

namespace mortar::native {

MORTAR_API const OrtApi& api(const Runtime& runtime) noexcept;
MORTAR_API OrtEnv* environment(const Runtime& runtime) noexcept;
MORTAR_API OrtSession* session(const Session& session) noexcept;

}  // namespace mortar::native
