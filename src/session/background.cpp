#include "session/background.hpp"

#include <algorithm>
#include <cstdlib>

#include <mortar/runtime.hpp>

#include "runtime/process.hpp"
#include "support/thread_pool.hpp"

namespace mortar::detail {
namespace {

using namespace std::chrono_literals;

struct Background {
  /// A run that outlived the runtime's static objects would crash the exit.
  void stop_and_wait() {
    pool.close();
    exiting.request_stop();
    // The limit is for a callback that waits for the thread that is exiting.
    pool.wait_for_running_tasks(10s);
  }

  std::stop_source exiting;
  ThreadPool pool{static_cast<std::size_t>(std::max(2, available_cores())), idle_lifetime};
};

}  // namespace

void run_in_background(std::function<void(std::stop_token)> task) {
#if defined(__EMSCRIPTEN__)
  // There are no threads, and the program already runs apart from the page.
  return task({});
#endif
  // Exit handlers run in reverse order, so this one is registered again after each new runtime.
  static std::atomic<unsigned> registered_for{0};
  if (const unsigned started = libraries_started; registered_for.exchange(started) != started) {
    std::atexit([] { per_process<Background>().stop_and_wait(); });
  }
  auto& background = per_process<Background>();
  background.pool.add(
      [task = std::move(task), stop = background.exiting.get_token()] { task(stop); });
}

}  // namespace mortar::detail
