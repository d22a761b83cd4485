#pragma once

#include <string>
#include <vector>

#include <mortar/error.hpp>

#include "support/environment.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {

constexpr ErrorCode failed = ErrorCode::provider_failed;

inline Provider faulty(const std::string& fault) {
  return {"Faulty", {{"fault", fault}}, MORTAR_FAULTY_PROVIDER};
}

/// It has WebGPU, and lists CUDA and TensorRT without their libraries.
inline Runtime gpu_runtime(const RuntimeOptions& options = {}) {
  if (std::getenv("VK_ICD_FILENAMES") == nullptr) {
    set_variable("VK_ICD_FILENAMES", "/usr/lib/chromium/vk_swiftshader_icd.json");
  }
  return Runtime::load(asset("ort-node"), options);
}

/// "Faulty=1", "cpu=2"
inline std::vector<std::string> placement(const Session& session) {
  std::vector<std::string> uses;
  for (const auto& [name, nodes] : session.report().providers) {
    uses.push_back(nodes ? name + "=" + std::to_string(*nodes) : name);
  }
  return uses;
}

/// y = Neg(Relu(x)): one node that the faulty provider takes, and one that it leaves.
inline Graph relu_then_neg_model() {
  Graph graph;
  graph.output(
      "y",
      graph.node("Neg", {graph.node("Relu", {graph.input("x", ElementType::float32, {"n", 4})})}));
  return graph;
}

}  // namespace mortar::test
