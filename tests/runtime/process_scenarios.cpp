// Things that need a process of their own. test_process.py runs one at a time, by name.

#include <dlfcn.h>
#include <onnxruntime_c_api.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <latch>
#include <random>
#include <thread>

#include <mortar/error.hpp>

#include "support/models.hpp"

namespace {

using namespace mortar;
using namespace mortar::test;

std::string_view requested() {
  const char* name = std::getenv("SCENARIO");
  return name != nullptr ? name : "";
}

void run(const Session& session, std::int64_t size = 32, const RunOptions& options = {}) {
  session.run(random_inputs(session.inputs(), {.dynamic_size = size}), options);
}

std::optional<Session> made_before_main =
    requested() == "global" ? std::optional(load_convolution()) : std::nullopt;
std::optional<Session> made_in_main;
Outputs kept_outputs;

/// Prints a line of /proc/self/status, such as "Threads".
void print_status(const std::string& field, const std::filesystem::path& task = "/proc/self") {
  std::ifstream status(task / "status");
  for (std::string word; status >> word;) {
    if (word == field + ":" && status >> word) std::cout << word << '\n';
  }
}

const OrtApi& raw_api() {
  void* library = dlopen(std::getenv("RUNTIME"), RTLD_NOW);
  return *reinterpret_cast<decltype(&OrtGetApiBase)>(dlsym(library, "OrtGetApiBase"))()->GetApi(17);
}

void fork_and_use() {
  std::optional<Session> pooled = load_convolution();
  std::optional<Session> threaded = load_convolution({.threads = 2});
  const Session single = load_convolution({.threads = 1});
  const NamedValues inputs = random_inputs(single.inputs());
  for (const Session& session : {*pooled, *threaded, single})
    session.run_async(inputs, {.timeout = std::chrono::hours(1)}).get();
  if (fork() == 0) {
    alarm(20);
    for (std::optional<Session>* session : {&pooled, &threaded}) {
      try {
        run(**session);
      } catch (const Error& error) {
        std::cout << error.what() << '\n';
      }
      session->reset();
    }
    run(single);
    load_convolution().run_async(inputs, {.timeout = std::chrono::hours(1)}).get();
    std::cout << "the child ran\n";
    std::exit(0);
  }
  int status = 1;
  wait(&status);
  run(*pooled);
  std::cout << "status " << status << '\n';
}

void report_memory_over_shapes() {
  const Session session = load_convolution();
  std::mt19937 random(1);
  const auto run_small = [&](int count) {
    for (int i = 0; i < count; ++i) {
      const Shape shape{1, 8, 1 + static_cast<int>(random() % 96),
                        1 + static_cast<int>(random() % 96)};
      session.run({Tensor<float>(shape)});
    }
    print_status("VmRSS");
  };
  run_small(250);
  run_small(250);
  session.run({Tensor<float>({1, 8, 1500, 1500})});
  run_small(20);
  run(session, 8, {.release_memory = true});
  print_status("VmRSS");
}

void report_threads() {
  std::vector<Session> sessions;
  for (int i = 0; i < 3; ++i) {
    run(sessions.emplace_back(load_convolution()));
    print_status("Threads");
  }
  run(sessions.emplace_back(load_convolution({.threads = 3})));
  print_status("Threads");
}

void report_affinity() {
  run(load_convolution());
  std::cout << Runtime::load().threads() << '\n';
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task"))
    print_status("Cpus_allowed_list", task);
}

void report_telemetry_at_start() {
  static const OrtApi& real = raw_api();
  static OrtApi table = real;
  table.CreateEnvWithCustomLoggerAndGlobalThreadPools = [](auto... arguments) noexcept {
    const char* value = std::getenv("ORT_DISABLE_TELEMETRY");
    std::cout << (value != nullptr ? value : "unset") << '\n';
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
    return real.CreateEnvWithCustomLoggerAndGlobalThreadPools(arguments...);
  };
  unsetenv("ORT_DISABLE_TELEMETRY");
  Runtime::from_api(&table, 17, "watched");
}

const std::map<std::string_view, void (*)()> scenarios{
    {"global", [] { run(*made_before_main); }},
    {"global-made-in-main",
     [] {
       made_in_main = load_convolution({.threads = 2});
       kept_outputs = made_in_main->run(random_inputs(made_in_main->inputs()));
     }},
    {"leaked", [] { run(*new Session(load_convolution())); }},
    {"exit",
     [] {
       const Session session = load_convolution();
       run(session);
       std::exit(0);
     }},
    {"exit-during-async",
     [] {
       for (int i = 0; i < 5; ++i) load(counting_model()).run_async({{"steps", forever()}});
       std::this_thread::sleep_for(std::chrono::milliseconds(20));
     }},
    {"exit-during-async-on-a-second-runtime",
     [] {
       load(counting_model()).run_async({{"steps", forever()}});
       const Runtime second = Runtime::load(std::getenv("SECOND_RUNTIME"));
       load(counting_model(), {.runtime = second}).run_async({{"steps", forever()}});
       std::this_thread::sleep_for(std::chrono::milliseconds(20));
     }},
    {"started-by-the-host",
     [] {
       OrtEnv* env = nullptr;
       if (raw_api().CreateEnv(ORT_LOGGING_LEVEL_FATAL, "host", &env) != nullptr) std::exit(1);
       run(load_convolution({.runtime = Runtime::load(std::getenv("RUNTIME"))}));
     }},
    {"which-runtime", [] { std::cout << load_convolution().runtime().path().string() << '\n'; }},
    {"fork", fork_and_use},
    {"memory", report_memory_over_shapes},
    {"threads", report_threads},
    {"thread-hook",
     [] {
       static std::latch both_started(2);
       Runtime::load({.thread_pool = ThreadPoolOptions{.threads = 3},
                      .on_thread_start = [] { both_started.count_down(); }});
       both_started.wait();
       run(load_convolution());
     }},
    {"affinity", report_affinity},
    {"telemetry", report_telemetry_at_start},
};

}  // namespace

int main() {
  try {
    scenarios.at(requested())();
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
