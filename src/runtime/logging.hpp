#pragma once

#include <onnxruntime_c_api.h>

#include <mortar/log.hpp>

namespace mortar::detail {

/// The lowest level that anyone listens to. Throws if MORTAR_LOG names no level.
LogLevel active_log_level();

/// Sends a message to `handler`, or to the process's if that is null or empty.
void deliver(const LogMessage& message, const LogHandler* handler = nullptr) noexcept;

/// An OrtLoggingFunction. `handler` is null or a `const LogHandler*`.
void ORT_API_CALL forward_runtime_log(void* handler, OrtLoggingLevel level, const char* category,
                                      const char* source, const char* location, const char* text);

}  // namespace mortar::detail
