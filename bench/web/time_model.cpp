// Prints the milliseconds that each run of model.onnx takes, on the inputs in NAME.npy.
//
//   time_model THREADS RUNS

#include <chrono>
#include <iostream>
#include <string>

#include <mortar/mortar.hpp>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: time_model THREADS RUNS\n";
    return 2;
  }
  const mortar::ThreadPoolOptions pool{.threads = std::stoi(argv[1])};
  const mortar::Session session("model.onnx",
                                {.runtime = mortar::Runtime::load({.thread_pool = pool})});
  mortar::NamedValues inputs;
  for (const auto& [name, type] : session.inputs())
    inputs.set(name, mortar::load_npy(name + ".npy"));

  for (int left = std::stoi(argv[2]); left > 0; --left) {
    const auto start = std::chrono::steady_clock::now();
    session.run(inputs);
    const auto spent = std::chrono::steady_clock::now() - start;
    std::cout << std::chrono::duration<double, std::milli>(spent).count() << '\n';
  }
}
