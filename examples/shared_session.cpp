// Threads share one session, each running it on its own core. They take the lines of standard input
// in turn, and write each embedding as a line of JSON with its number, as soon as it is ready.
//
//   shared_session < sentences.txt

#include <iostream>
#include <mutex>
#include <syncstream>
#include <thread>

#include "embedder.hpp"

namespace {

class Requests {
 public:
  /// The next line and its number, or nothing at the end.
  std::optional<std::pair<int, std::string>> take() {
    const std::lock_guard lock(mutex_);
    std::string line;
    if (!std::getline(std::cin, line)) return std::nullopt;
    return std::pair(++count_, line);
  }

 private:
  std::mutex mutex_;
  int count_ = 0;
};

void work(const Embedder& embedder, Requests& requests) {
  while (const auto request = requests.take()) {
    const auto& [number, text] = *request;
    std::osyncstream answer(std::cout);
    answer << R"({"line": )" << number;
    try {
      const mortar::Tensor<float> vector = embedder.embed({&text, 1});
      const char* before = R"(, "vector": [)";
      for (const float value : vector.data()) answer << std::exchange(before, ",") << value;
      answer << ']';
    } catch (const mortar::Error& error) {  // one failed request does not end the others
      answer << R"(, "error": ")" << to_string(error.code()) << '"';
    }
    answer << "}\n" << std::flush;
  }
}

}  // namespace

int main() try {
  std::cin.tie(nullptr);  // or reading would flush std::cout while another thread writes to it
  // Requests already fill the cores, so each run keeps to the thread that asks for it.
  const Embedder embedder({.threads = 1});
  Requests requests;
  std::vector<std::jthread> workers(mortar::available_cores());
  for (std::jthread& worker : workers) worker = std::jthread([&] { work(embedder, requests); });
} catch (const mortar::Error& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
