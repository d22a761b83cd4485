#include "runtime/logging.hpp"

#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/environment.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar {
namespace {

struct Listener {
  std::mutex mutex;
  std::shared_ptr<const LogHandler> handler;
  LogLevel minimum = LogLevel::warning;
};

// Never destroyed, since the runtime may log during exit.
Listener& listener() {
  static auto& instance = *new Listener;
  return instance;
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
    const std::lock_guard lock(listener().mutex);
    listener().handler.swap(shared);
    listener().minimum = minimum;
  }
  detail::Environment::set_log_level_of_all(detail::active_log_level());
}

LogLevel detail::active_log_level() {
  if (const auto level = level_from_environment()) return *level;
  const std::lock_guard lock(listener().mutex);
  return listener().handler ? listener().minimum : LogLevel::fatal;
}

void detail::deliver(const LogMessage& message, const LogHandler* handler) noexcept {
  try {
    if (handler != nullptr && *handler) return (*handler)(message);
    std::unique_lock lock(listener().mutex);
    const auto shared = listener().handler;
    lock.unlock();
    if (shared) {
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
