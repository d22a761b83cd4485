// Runs a model on inputs of ones. Only the download is particular to the browser.
//
//   example MODEL_URL [PROVIDER...]

#include <algorithm>
#include <iostream>
#include <span>

#include <mortar/mortar.hpp>
#include <mortar/web.hpp>

namespace {

/// Ones in the declared shape, with 32 for each axis that the model leaves open.
mortar::Tensor<float> make_input(const mortar::ValueType& type) {
  std::vector<std::int64_t> sizes;
  for (const mortar::Dimension& axis : type.shape.value_or(std::vector<mortar::Dimension>())) {
    sizes.push_back(axis.is_fixed() ? axis.size : sizes.empty() ? 1 : 32);
  }
  mortar::Tensor<float> input{mortar::Shape(sizes)};
  std::ranges::fill(input.data(), 1.0F);
  return input;
}

void run(const char* url, std::span<char*> providers) {
  const auto show_progress = [](const mortar::web::Progress& progress) {
    if (progress.received == progress.total)
      std::cout << "fetched " << progress.total << " bytes\n";
  };
  const std::vector<std::byte> model = mortar::web::fetch(url, {.on_progress = show_progress});

  mortar::SessionOptions options{.fallback = true, .name = url};
  for (const char* provider : providers) {
    options.providers.push_back(mortar::Provider::parse(provider));
  }
  const mortar::Session session = mortar::Session::from_bytes(model, options);
  std::cout << session.report() << '\n';

  // With WebGPU, the outputs stay on the GPU until they are downloaded.
  const mortar::Device device = session.devices().front();
  mortar::Binding binding(session);
  for (const auto& input : session.inputs()) binding.bind_input(input.name, make_input(input.type));
  for (const auto& output : session.outputs()) binding.bind_output(output.name, device);

  for (const auto& [name, value] : binding.run()) {
    std::cout << name << " is on " << to_string(value.tensor().device()) << '\n';
    std::cout << session.allocator(device).download(value.tensor()) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "usage: example MODEL_URL [PROVIDER...]\n";
    return 2;
  }
  try {
    run(argv[1], {argv + 2, argv + argc});
  } catch (const mortar::Error& error) {
    std::cerr << to_string(error.code()) << ": " << error.what() << '\n';
    return 1;
  }
}
