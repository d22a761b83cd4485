#include "runtime/hooked_thread.hpp"

#include <functional>
#include <memory>
#include <thread>

#include "runtime/logging.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

void call_and_log_failure(const std::function<void()>& hook) {
  std::string reason = "it threw what is not a std::exception";
  try {
    return hook();
  } catch (const std::exception& error) {
    reason = error.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the reason is set above
  }
  const std::string text = concat("on_thread_start failed: ", reason);
  deliver({.level = LogLevel::error, .category = "mortar", .text = text});
}

}  // namespace

OrtCustomThreadHandle start_hooked_thread(void* hook, OrtThreadWorkerFn work, void* argument) {
  try {
    auto* thread = new std::thread([=, first = *static_cast<const std::function<void()>*>(hook)] {
      call_and_log_failure(first);
      work(argument);
    });
    return reinterpret_cast<OrtCustomThreadHandle>(thread);
  } catch (...) {
    return nullptr;  // the runtime reports it
  }
}

void join_hooked_thread(OrtCustomThreadHandle thread) {
  const std::unique_ptr<std::thread> owned(
      reinterpret_cast<std::thread*>(const_cast<OrtCustomHandleType*>(thread)));
  owned->join();
}

}  // namespace mortar::detail
