// Ranks sentences by how near their meaning is to a query's, with the MiniLM embedding model.
//
//   rank_sentences ["query" "sentence" "sentence"...]

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>

#include <mortar/hub.hpp>
#include <mortar/mortar.hpp>

#include "word_pieces.hpp"

namespace {

std::filesystem::path download(const std::string& file) {
  const auto announce = [started = false](const mortar::hub::Progress& progress) mutable {
    if (!started) std::fprintf(stderr, "downloading %s\n", progress.name.c_str());
    started = true;
  };
  return mortar::hub::fetch("hf://Xenova/all-MiniLM-L6-v2/" + file, {.on_progress = announce});
}

/// The text's meaning as a vector: the sum of its tokens' vectors.
std::vector<float> embed(const mortar::Session& session, const std::vector<std::int64_t>& tokens) {
  const std::int64_t length = std::ssize(tokens);
  const mortar::TensorView<const std::int64_t> ids({1, length}, tokens);
  const mortar::Tensor<std::int64_t> ones({1, length}, std::vector<std::int64_t>(length, 1));
  const mortar::Tensor<std::int64_t> zeros({1, length});

  const mortar::Outputs outputs =
      session.run({{"input_ids", ids}, {"attention_mask", ones}, {"token_type_ids", zeros}});

  const auto states = outputs["last_hidden_state"].as<float>();
  std::vector<float> sum(states.shape()[2]);
  for (std::int64_t token = 0; token < length; ++token) {
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += states(0, token, i);
  }
  return sum;
}

float dot(const std::vector<float>& a, const std::vector<float>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F);
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> texts(argv + 1, argv + argc);
  if (texts.empty()) {
    texts = {"How do I fix a flat tyre?", "The soup needs a little more salt.",
             "Patch the inner tube, then pump up the bicycle wheel.",
             "Interest rates rose again in March.", "My car would not start this morning."};
  }

  const WordPieces vocabulary(download("vocab.txt"));
  const mortar::Session session(download("onnx/model.onnx"));

  const std::vector<float> query = embed(session, vocabulary.encode(texts[0]));
  std::vector<std::pair<float, std::string>> ranking;
  for (const std::string& text : std::span(texts).subspan(1)) {
    const std::vector<float> meaning = embed(session, vocabulary.encode(text));
    const float cosine = dot(query, meaning) / std::sqrt(dot(query, query) * dot(meaning, meaning));
    ranking.emplace_back(cosine, text);
  }
  std::ranges::sort(ranking, std::greater());

  std::printf("%s\n", texts[0].c_str());
  for (const auto& [cosine, text] : ranking) std::printf("  %6.3f  %s\n", cosine, text.c_str());
} catch (const mortar::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
