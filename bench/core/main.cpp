// core_bench time MINILM SCRATCH_FOLDER    prints table rows
// core_bench {raw,stock,default}-memory MINILM    prints the peak resident size in KiB

#include <fstream>
#include <string>

#include "core/measure.hpp"

int main(int count, char** values) {
  const std::vector<std::string> arguments(values + 1, values + count);
  if (arguments.at(0) == "time") {
    std::puts("| Case | Reference | Mortar | Ratio |\n|---|---|---|---|");
    bench::time_call_overhead();
    bench::time_real_model(arguments.at(1), arguments.at(2));
    return 0;
  }
  bench::use_real_model(arguments.at(1), arguments.at(0));
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> word) std::puts(word.c_str());
  }
}
