// Decodes files and saves each beside itself as FILE.png, for test_decoding.py to compare.
#include <cstdio>
#include <span>
#include <string>

#include <mortar/error.hpp>
#include <mortar/image.hpp>

int main(int argc, char** argv) {
  for (const std::string path : std::span(argv + 1, argc - 1)) {
    try {
      mortar::save_png(path + ".png", mortar::load_image(path, {.max_pixels = 1'000'000}));
      std::puts("ok");
    } catch (const mortar::Error& error) {
      std::printf("%s: %s\n", std::string(to_string(error.code())).c_str(), error.what());
    }
  }
}
