// Ranks sentences by how near their meaning is to a query's, with the MiniLM embedding model.
//
//   rank_sentences ["query" "sentence" "sentence"...]

#include "embedder.hpp"

int main(int argc, char** argv) try {
  std::vector<std::string> texts(argv + 1, argv + argc);
  if (texts.empty()) {
    texts = {"How do I fix a flat tyre?", "The soup needs a little more salt.",
             "Patch the inner tube, then pump up the bicycle wheel.",
             "Interest rates rose again in March.", "My car would not start this morning."};
  }

  const mortar::Tensor<float> vectors = Embedder().embed(texts);
  std::vector<std::pair<float, std::string>> ranking;
  for (std::size_t i = 1; i < texts.size(); ++i) {
    ranking.emplace_back(Embedder::dot(vectors.slice(0).data(), vectors.slice(i).data()), texts[i]);
  }
  std::ranges::sort(ranking, std::greater());

  std::printf("%s\n", texts[0].c_str());
  for (const auto& [cosine, text] : ranking) std::printf("  %6.3f  %s\n", cosine, text.c_str());
} catch (const mortar::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
