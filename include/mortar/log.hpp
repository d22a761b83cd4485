#pragma once

#include <functional>
#include <string_view>

#include <mortar/export.hpp>

namespace mortar {

enum class LogLevel { verbose, info, warning, error, fatal };

MORTAR_API std::string_view to_string(LogLevel level) noexcept;

/// Valid during the handler's call only.
struct LogMessage {
  LogLevel level;
  std::string_view category;  ///< "mortar" or "onnxruntime".
  std::string_view source;    ///< The session's name or the run's tag.
  std::string_view location;  ///< Where in the runtime's code.
  std::string_view text;
};

/// May be called from any thread. An exception from it is dropped.
using LogHandler = std::function<void(const LogMessage&)>;

/// Sends the messages of Mortar and of every runtime to `handler`; an empty one stops that.
/// MORTAR_LOG, if set to a level's name, overrides `minimum`, and with no handler it prints to
/// standard error. A session keeps the level that held when it was made.
MORTAR_API void set_log_handler(LogHandler handler, LogLevel minimum = LogLevel::warning);

}  // namespace mortar
