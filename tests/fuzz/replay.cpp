// Gives each FOLDER/TARGET/FILE to its target, without libFuzzer, and prints what became of it.

#include <sys/resource.h>

#include <filesystem>
#include <iostream>

#include "fuzz/targets.hpp"
#include "support/files.hpp"

int main(int count, char** arguments) {
  namespace fs = std::filesystem;
  if (count != 2) {
    std::cerr << "usage: fuzz_replay FOLDER\n";
    return 2;
  }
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
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  mortar::fuzz::require(usage.ru_maxrss < 512L * 1024, "small inputs take under 512 MiB");
  return replayed > 0 ? 0 : 1;
}
