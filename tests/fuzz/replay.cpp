// Gives each FOLDER/TARGET/FILE to its target, without libFuzzer, and prints what became of it.

#include <filesystem>
#include <fstream>
#include <iostream>

#include "fuzz/targets.hpp"
#include "support/files.hpp"

namespace {

/// getrusage would count the process that started this one.
long peak_mebibytes(std::string_view kind) {
  std::ifstream status("/proc/self/status");
  long peak = 0;
  for (std::string word; status >> word;) {
    if (word == kind && status >> peak) break;
  }
  mortar::fuzz::require(peak > 0, "the system gives the peak of memory");
  return peak / 1024;
}

}  // namespace

int main(int count, char** arguments) {
  namespace fs = std::filesystem;
  if (count != 2) {
    std::cerr << "usage: fuzz_replay FOLDER\n";
    return 2;
  }
  const long reserved = peak_mebibytes("VmPeak:");
  int replayed = 0;
  for (const fs::directory_entry& folder : fs::directory_iterator(arguments[1])) {
    const std::string name = folder.path().filename().string();
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      std::cout << name << '/' << file.path().filename().string() << ' ' << std::flush;
      const std::string input = mortar::detail::read_file(file, "input");
      std::cout << (mortar::fuzz::find_target(name)(input) ? "accepted\n" : "refused\n");
      ++replayed;
    }
  }
  mortar::fuzz::require(peak_mebibytes("VmHWM:") < 512, "small inputs take under 512 MiB");
  mortar::fuzz::require(peak_mebibytes("VmPeak:") - reserved < 512, "they reserve under 512 MiB");
  return replayed > 0 ? 0 : 1;
}
