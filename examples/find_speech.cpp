// A streaming model that carries its state from one run to the next: Silero VAD, version 5 or 6.
// It reads 16-bit mono samples at 16 kHz, and prints when speech starts and ends as it hears it.
//
//   arecord -f S16_LE -r 16000 -t raw | find_speech silero_vad.onnx

#include <algorithm>
#include <array>
#include <cstdio>

#include <mortar/mortar.hpp>

namespace {

constexpr int sample_rate = 16000;
using Chunk = std::array<std::int16_t, 512>;

/// One stream of sound. Many can share a session, since the state is in the loop.
class Listener {
 public:
  explicit Listener(const mortar::Session& session)
      : loop_(session, {.pairs = {{"stateN", "state"}}}) {}

  /// The probability that the chunk is speech.
  float hear(const Chunk& chunk) {
    const std::span<float> window = window_.data();
    std::ranges::copy(window.last(overlap), window.begin());
    std::ranges::transform(chunk, window.begin() + overlap, [](float x) { return x / 32768; });
    return loop_.run({{"input", window_}, {"sr", rate_}})["output"].as<float>()(0, 0);
  }

 private:
  /// The model also wants the end of the chunk before.
  static constexpr int overlap = 64;

  mortar::Loop loop_;
  mortar::Tensor<float> window_{mortar::Shape{1, overlap + Chunk().size()}};
  mortar::Tensor<std::int64_t> rate_ = mortar::Tensor<std::int64_t>::scalar(sample_rate);
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fprintf(stderr, "usage: find_speech MODEL < SAMPLES\n");
    return 2;
  }
  Listener listener(mortar::Session(argv[1], {.threads = 1}));

  constexpr double longest_pause = 0.3;
  double now = 0;
  double last_speech = 0;
  bool speaking = false;
  for (Chunk chunk; std::fread(chunk.data(), sizeof chunk, 1, stdin) == 1; std::fflush(stdout)) {
    const bool speech = listener.hear(chunk) > 0.5F;
    if (speech && !speaking) std::printf("start %.2f\n", now);
    now += static_cast<double>(chunk.size()) / sample_rate;
    if (speech) last_speech = now;
    const bool ended = speaking && now - last_speech > longest_pause;
    if (ended) std::printf("end %.2f\n", last_speech);
    speaking = speech || (speaking && !ended);
  }
  if (speaking) std::printf("end %.2f\n", last_speech);
} catch (const mortar::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
