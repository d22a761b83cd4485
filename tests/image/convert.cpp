// Decodes files for the Python tests to compare. Prints a line for each, and saves it as FILE.png.
//   --pages        a tab-separated result for each page, saved as FILE.1.png and on, whole or not
//   --size W H     resizes
#include <cstdio>
#include <string>
#include <vector>

#include <mortar/error.hpp>
#include <mortar/image.hpp>

namespace {

constexpr mortar::ImageOptions options{.max_pixels = 1'000'000};

template <class Action>
std::string outcome(const Action& action) {
  try {
    return action();
  } catch (const mortar::Error& error) {
    return std::string(to_string(error.code())) + ": " + error.what();
  }
}

std::string save_pages(const std::string& path) {
  const mortar::Document document(path, options);
  std::string results;
  for (int index = 0; index < document.page_count(); ++index) {
    if (index > 0) results += '\t';
    results += outcome([&] {
      const auto [image, damage] = document.salvage_page(index);
      mortar::save_png(path + '.' + std::to_string(index + 1) + ".png", image);
      return damage.empty() ? "ok" : damage;
    });
  }
  return results;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool pages = arguments.at(0) == "--pages";
  const bool resized = arguments.at(0) == "--size";
  for (const std::string& path : std::span(arguments).subspan(resized ? 3 : pages)) {
    const std::string line = outcome([&]() -> std::string {
      if (pages) return save_pages(path);
      mortar::Image image = mortar::load_image(path, options);
      if (resized) image = mortar::resize(image, std::stoi(arguments[1]), std::stoi(arguments[2]));
      mortar::save_png(path + ".png", image);
      return "ok";
    });
    std::puts(line.c_str());
  }
}
