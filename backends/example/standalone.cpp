// Runs a model of one input with an engine that is linked into the program.

#include <iostream>
#include <string_view>

#include <mortar/linked_backends.hpp>
#include <mortar/mortar.hpp>

int main(int argc, char** argv) {
  const std::string_view engine = argc == 5 ? argv[1] : "";
  if (engine != "tract" && engine != "candle") {
    std::cerr << "usage: standalone tract|candle MODEL INPUT.npy OUTPUT.npy\n";
    return 2;
  }
  try {
    const auto runtime = engine == "tract" ? mortar::linked_tract() : mortar::linked_candle();
    const mortar::Session session(argv[2], {.runtime = runtime});
    mortar::save_npy(argv[4], session.run({mortar::load_npy(argv[3])})[0].tensor());
    std::cout << session.report() << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
