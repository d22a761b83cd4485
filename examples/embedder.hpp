#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>

#include <mortar/hub.hpp>
#include <mortar/mortar.hpp>

#include "word_pieces.hpp"

/// Turns texts into unit vectors with MiniLM. Any number of threads may use one at once.
class Embedder {
 public:
  explicit Embedder(const mortar::SessionOptions& options = {})
      : vocabulary_(download("vocab.txt")), session_(download("onnx/model.onnx"), options) {}

  /// One row for each text.
  mortar::Tensor<float> embed(std::span<const std::string> texts) const {
    std::vector<std::vector<std::int64_t>> tokens;
    std::size_t longest = 0;
    for (const std::string& text : texts) {
      longest = std::max(longest, tokens.emplace_back(vocabulary_.encode(text)).size());
    }
    mortar::Tensor<std::int64_t> ids({texts.size(), longest});
    mortar::Tensor<std::int64_t> mask(ids.shape());
    const mortar::Tensor<std::int64_t> types(ids.shape());
    for (std::size_t row = 0; row < texts.size(); ++row) {
      std::ranges::copy(tokens[row], ids.slice(row).data().begin());
      std::fill_n(mask.slice(row).data().begin(), tokens[row].size(), 1);
    }

    const mortar::Outputs outputs =
        session_.run({{"input_ids", ids}, {"attention_mask", mask}, {"token_type_ids", types}});

    const auto states = outputs["last_hidden_state"].as<float>();
    mortar::Tensor<float> vectors({texts.size(), states.shape()[-1]});
    for (std::size_t row = 0; row < texts.size(); ++row) {
      const std::span<float> sum = vectors.slice(row).data();
      for (std::size_t token = 0; token < tokens[row].size(); ++token) {
        std::ranges::transform(sum, states.slice(row, token).data(), sum.begin(), std::plus());
      }
      const float length = std::sqrt(dot(sum, sum));
      for (float& value : sum) value /= length;
    }
    return vectors;
  }

  static float dot(std::span<const float> a, std::span<const float> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F);
  }

 private:
  static std::filesystem::path download(const std::string& file) {
    const auto announce = [started = false](const mortar::hub::Progress& progress) mutable {
      if (!started) std::fprintf(stderr, "downloading %s\n", progress.name.c_str());
      started = true;
    };
    return mortar::hub::fetch("hf://Xenova/all-MiniLM-L6-v2/" + file, {.on_progress = announce});
  }

  WordPieces vocabulary_;
  mortar::Session session_;
};
