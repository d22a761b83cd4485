// Prints a photo's five best ImageNet classes. It reads resnet.onnx, photo.jpg, and classes.txt,
// which has one name on each line, from the current folder.

#include <algorithm>
#include <fstream>
#include <iostream>

#include <mortar/mortar.hpp>
#include <mortar/preprocess.hpp>

int main() {
  const mortar::Session session("resnet.onnx");
  const mortar::Image photo = mortar::load_image("photo.jpg");
  const auto input = mortar::preprocess(photo, mortar::PreprocessOptions::imagenet());
  const auto scores = session.run({input.tensor})[0].as<float>();

  std::vector<std::pair<float, std::string>> classes;
  std::ifstream names("classes.txt");
  for (std::string name; std::getline(names, name);) {
    classes.emplace_back(scores(0, classes.size()), name);
  }
  std::ranges::sort(classes, std::greater());
  classes.resize(5);
  for (const auto& [score, name] : classes) std::cout << score << ' ' << name << '\n';
}
