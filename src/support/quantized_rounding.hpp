#pragma once

// In a model that quantizes its own tensors, a difference in the last bit becomes a whole step, and
// each later layer spreads that. Two right runs then differ by about as much as either does from
// the float32 original.

#include <algorithm>

#include <mortar/model_info.hpp>
#include <mortar/report.hpp>
#include <mortar/verification.hpp>

namespace mortar::detail {

/// As a share of an output's largest value.
constexpr double quantized_rounding = 0.25;

inline bool quantizes_its_tensors(const ModelInfo& model) {
  return std::ranges::any_of(model.operators, [](const auto& count) {
    const std::string& type = count.first;
    return (type.find("Quantize") != std::string::npos && !type.ends_with("Quantized")) ||
           type.find("QLinear") != std::string::npos || type.ends_with("MatMulNBits");
  });
}

/// The default tolerance widens for fast-cpu on such a model. One that the user chose stands.
inline double tolerance_for(double given, bool is_quantized, const Report& report) {
  const bool on_fast_cpu = !report.providers.empty() && report.providers[0].name == "fast-cpu";
  return is_quantized && on_fast_cpu && given == Verification().tolerance ? quantized_rounding
                                                                          : given;
}

}  // namespace mortar::detail
