// Two sessions and a 20-step loop, shaped like a diffusion model's, with the data kept on a device.
//
//   denoise_on_device [PROVIDER]     the default is webgpu

#include <cmath>
#include <iostream>

#include <mortar/mortar.hpp>

namespace {

constexpr int steps = 20;
constexpr std::int64_t width = 64;
constexpr auto float32 = mortar::ElementType::float32;

mortar::Tensor<float> pattern(const mortar::Shape& shape, float scale) {
  mortar::Tensor<float> tensor(shape);
  float angle = 0;
  for (float& value : tensor.data()) value = scale * std::sin(angle += 0.7F);
  return tensor;
}

/// Stands in for a text encoder: condition = tanh(prompt W).
std::vector<std::byte> encoder_model() {
  mortar::Graph graph;
  const auto prompt = graph.input("prompt", float32, {1, width});
  const auto mixed = graph.node("MatMul", {prompt, graph.constant(pattern({width, width}, 0.3F))});
  graph.output("condition", graph.node("Tanh", {mixed}));
  return graph.serialize();
}

/// Stands in for a denoiser: next = latent - 0.1 tanh(latent W + condition).
std::vector<std::byte> denoiser_model() {
  mortar::Graph graph;
  const auto latent = graph.input("latent", float32, {1, width});
  const auto condition = graph.input("condition", float32, {1, width});
  const auto mixed = graph.node("MatMul", {latent, graph.constant(pattern({width, width}, 0.05F))});
  const auto noise = graph.node("Tanh", {graph.node("Add", {mixed, condition})});
  const auto step = graph.node("Mul", {noise, graph.constant(mortar::Tensor<float>::scalar(0.1F))});
  graph.output("next", graph.node("Sub", {latent, step}));
  return graph.serialize();
}

mortar::Outputs generate(const mortar::Provider& provider) {
  const auto encoder = mortar::Session::from_bytes(encoder_model(), {.providers = {provider}});
  const auto denoiser = mortar::Session::from_bytes(denoiser_model(), {.providers = {provider}});
  const mortar::Device device = denoiser.devices().front();
  const mortar::Allocator memory = denoiser.allocator(device);

  mortar::Binding encode(encoder);
  encode.bind_input("prompt", pattern({1, width}, 1));
  encode.bind_output("condition", device);
  const mortar::Value condition = encode.run()["condition"];

  mortar::Binding denoise(denoiser);
  denoise.bind_input("condition", condition);  // once: it never leaves the device
  denoise.bind_output("next", device);
  mortar::AnyTensor latent = memory.upload(pattern({1, width}, 2));
  for (int step = 0; step < steps; ++step) {
    denoise.bind_input("latent", latent);
    latent = denoise.run()["next"].tensor();
  }

  std::cout << denoiser.report() << "\n  condition: " << describe(condition) << "\n  latent after "
            << steps << " steps: " << describe(latent) << '\n';
  return {{"latent", memory.download(latent)}};
}

}  // namespace

int main(int count, char** arguments) {
  try {
    const mortar::Outputs actual =
        generate(mortar::Provider::parse(count > 1 ? arguments[1] : "webgpu"));
    const mortar::Outputs expected = generate(mortar::Cpu{});
    const mortar::OutputDifference difference = compare_outputs(expected, actual, 1e-3).front();
    std::cout << (difference.problem.empty() ? "matches the CPU" : difference.problem)
              << " (relative error " << difference.relative_error << ")\n";
    return difference.problem.empty() ? 0 : 1;
  } catch (const mortar::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
