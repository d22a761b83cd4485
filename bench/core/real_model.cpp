#include <array>
#include <ctime>

#include <mortar/mortar.hpp>

#include "core/measure.hpp"
#include "core/official.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
constexpr std::int64_t tokens = 128;

/// A BERT-like model through the C API alone.
class RawModel {
 public:
  RawModel(const std::filesystem::path& model, int threads)
      : session_(official_env(), model.c_str(), official_options(threads)) {}

  void operator()() {
    const std::array<const OrtValue*, 3> inputs{ones_, ones_, ones_};
    const std::array names{"input_ids", "attention_mask", "token_type_ids"};
    const char* output_name = "last_hidden_state";
    OrtValue* output = nullptr;
    Ort::ThrowOnError(Ort::GetApi().Run(session_, nullptr, names.data(), inputs.data(), 3,
                                        &output_name, 1, &output));
    Ort::GetApi().ReleaseValue(output);
  }

 private:
  Ort::Session session_;
  std::vector<std::int64_t> data_ = std::vector<std::int64_t>(tokens, 1);
  Ort::Value ones_ = Ort::Value::CreateTensor(
      Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault), data_.data(), data_.size(),
      std::array<std::int64_t, 2>{1, tokens}.data(), 2);
};

auto runner(const std::filesystem::path& model, const mortar::SessionOptions& options) {
  const mortar::Tensor<std::int64_t> ones({1, tokens}, std::vector<std::int64_t>(tokens, 1));
  return [session = mortar::Session(model, options), ones] { session.run({ones, ones, ones}); };
}

void time_against_raw(const std::filesystem::path& model) {
  const Timing timing{.rounds = 15, .calls_each_round = 20, .rest = 60ms};
  const int cores = mortar::available_cores();
  RawModel raw_single(model, 1);
  compare("MiniLM, one thread, stock CPU provider", {.rounds = 101, .calls_each_round = 2},
          std::ref(raw_single), runner(model, {.providers = {mortar::Cpu{}}, .threads = 1}));
  RawModel raw(model, cores);
  compare("MiniLM, all cores, stock CPU provider, own threads", timing, std::ref(raw),
          runner(model, {.providers = {mortar::Cpu{}}, .threads = cores}));
  compare("MiniLM, all cores, stock CPU provider, shared pool", timing, std::ref(raw),
          runner(model, {.providers = {mortar::Cpu{}}}));
  compare("MiniLM, all cores, defaults", timing, std::ref(raw), runner(model, {}));
}

void time_sharing(const std::filesystem::path& model) {
  const std::array sessions{runner(model, {}), runner(model, {}), runner(model, {})};
  const auto in_blocks_of = [&](int block) {
    return [&sessions, block] {
      for (int i = 0; i < 24; ++i) sessions[i / block % 3]();
    };
  };
  compare("Three sessions taking turns, against each alone", {.rounds = 9, .calls_each_round = 1},
          in_blocks_of(8), in_blocks_of(1));

  const auto single = runner(model, {.threads = 1});
  const auto on_threads = [&](int count) {
    return [&single, count] {
      std::vector<std::jthread> threads(count);
      for (std::jthread& thread : threads)
        thread = std::jthread([&] {
          for (int i = 0; i < 16 / count; ++i) single();
        });
    };
  };
  compare("16 runs on four threads that share a session, against one thread",
          {.rounds = 9, .calls_each_round = 1}, on_threads(1), on_threads(4));
}

void time_saved_model(const std::filesystem::path& model, const std::filesystem::path& saved) {
  const mortar::SessionOptions source{.providers = {mortar::Cpu{}}, .threads = 1};
  const mortar::SessionOptions ready{.threads = 1, .optimization = mortar::Optimization::none};
  const mortar::Session saving(model, {.providers = {mortar::Cpu{}}, .save_optimized = saved});
  compare(
      "Loading a saved optimised MiniLM, against its source", {.rounds = 9, .calls_each_round = 1},
      [&] { mortar::Session(model, source); }, [&] { mortar::Session(saved, ready); });
  compare("Running it", {.rounds = 41, .calls_each_round = 2}, runner(model, source),
          runner(saved, ready));
}

void measure_idle_cpu() {
  mortar::Graph graph;
  const auto x = graph.input("x", mortar::ElementType::float32, {128, 128});
  graph.output("y", graph.node("MatMul", {x, x}));
  const std::vector<std::byte> model = graph.serialize();
  const auto percent_of_a_core = [](const std::function<void()>& call) {
    const std::clock_t start = std::clock();
    for (int i = 0; i < 100; ++i) {
      call();
      std::this_thread::sleep_for(50ms);
    }
    return 100.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / 5;
  };
  mortar::Tensor<float> input({128, 128});
  const auto session = mortar::Session::from_bytes(model);
  const double own = percent_of_a_core([&] { session.run({input}); });

  Ort::Session official(official_env(), model.data(), model.size(),
                        official_options(mortar::available_cores()));
  const auto value =
      Ort::Value::CreateTensor(Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault),
                               input.data().data(), input.size(), input.shape().begin(), 2);
  const std::array names{"x", "y"};
  const double raw = percent_of_a_core(
      [&] { official.Run(Ort::RunOptions(nullptr), &names.front(), &value, 1, &names.back(), 1); });
  std::printf("| Share of a core used by a tiny run every 50 ms | %.1f%% | %.1f%% | %.3f |\n", raw,
              own, own / raw);
}

}  // namespace

void time_real_model(const std::filesystem::path& model, const std::filesystem::path& scratch) {
  time_against_raw(model);
  time_sharing(model);
  time_saved_model(model, scratch / "saved.onnx");
  measure_idle_cpu();
}

void use_real_model(const std::filesystem::path& model, std::string_view how) {
  const auto a_few_times = [](auto&& run) {
    for (int i = 0; i < 5; ++i) run();
  };
  if (how == "raw-memory") return a_few_times(RawModel(model, mortar::available_cores()));
  if (how == "stock-memory") return a_few_times(runner(model, {.providers = {mortar::Cpu{}}}));
  a_few_times(runner(model, {}));
}

}  // namespace bench
