#include "runtime/logging.hpp"

#include <cstdio>
#include <memory>
#include <optional>

#include "runtime/environment.hpp"
#include "support/brief_lock.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar {
namespace {

struct Listener {
  std::shared_ptr<const LogHandler> handler;
  LogLevel minimum = LogLevel::warning;
};

// Never destroyed, since the runtime may log during exit.
Listener* listener = nullptr;

Listener current_listener() {
  const detail::BriefLock lock(static_cast<const void*>(&listener));
  return listener != nullptr ? *listener : Listener();
}

std::optional<LogLevel> level_from_environment() {
  const std::string name = detail::lower_case(detail::environment_variable("MORTAR_LOG"));
  if (name.empty()) return std::nullopt;
  using enum LogLevel;
  for (const LogLevel level : {verbose, info, warning, error, fatal}) {
    if (name == to_string(level)) return level;
  }
  detail::fail(ErrorCode::invalid_argument, "MORTAR_LOG is \"", name,
               "\"; expected verbose, info, warning, error or fatal");
}

void print(const LogMessage& message) {
  const std::string line =
      detail::concat(message.level, " [", message.source, "] ", message.text, '\n');
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

std::string_view to_string(LogLevel level) noexcept {
  switch (level) {
    case LogLevel::verbose: return "verbose";
    case LogLevel::info: return "info";
    case LogLevel::warning: return "warning";
    case LogLevel::error: return "error";
    case LogLevel::fatal: break;
  }
  return "fatal";
}

void set_log_handler(LogHandler handler, LogLevel minimum) {
  auto shared = handler ? std::make_shared<const LogHandler>(std::move(handler)) : nullptr;
  {
    const detail::BriefLock lock(static_cast<const void*>(&listener));
    if (listener == nullptr) listener = new Listener;
    listener->handler.swap(shared);
    listener->minimum = minimum;
  }
  detail::Environment::set_log_level_of_all(detail::active_log_level());
}

LogLevel detail::active_log_level() {
  if (const auto level = level_from_environment()) return *level;
  const Listener current = current_listener();
  return current.handler ? current.minimum : LogLevel::fatal;
}

void detail::deliver(const LogMessage& message, const LogHandler* handler) noexcept {
  try {
    if (handler != nullptr && *handler) return (*handler)(message);
    if (const auto shared = current_listener().handler) {
      (*shared)(message);
    } else if (level_from_environment()) {
      print(message);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): it must not cross the runtime's C frames
  }
}

void ORT_API_CALL detail::forward_runtime_log(void* handler, OrtLoggingLevel level,
                                              const char* category, const char* source,
                                              const char* location, const char* text) {
  const auto or_empty = [](const char* part) { return part != nullptr ? part : ""; };
  if (process_is_exiting()) return;
  deliver({static_cast<LogLevel>(level), or_empty(category), or_empty(source), or_empty(location),
           or_empty(text)},
          static_cast<const LogHandler*>(handler));
}

}  // namespace mortar
