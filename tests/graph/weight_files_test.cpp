// Embedding models that keep their weights in files.

#include <gmock/gmock.h>

#include <mortar/model_info.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;

struct WeightFiles : testing::Test {
  /// y = (x + first) * second, with both in `file`.
  fs::path save(const std::string& name, float first, const std::string& file = "weights.bin") {
    const auto weight = [](Graph& graph, float value) {
      return graph.constant(Tensor<float>({size}, std::vector<float>(size, value)));
    };
    Graph graph;
    const GraphValue x = graph.input("x", ElementType::float32, {size});
    const GraphValue sum = graph.node("Add", {x, weight(graph, first)});
    graph.output("y", graph.node("Mul", {sum, weight(graph, 10)}));
    fs::create_directories(folder.path() / name);
    fs::path path = folder.path() / name / "model.onnx";
    load(graph, {.optimization = Optimization::none,
                 .save_optimized = path,
                 .config = {{"session.optimized_model_external_initializers_file_name", file}}});
    return path;
  }

  template <class Model>
  static Graph side_by_side(const std::vector<Model>& models) {
    Graph graph;
    const GraphValue x = graph.input("x", ElementType::float32, {size});
    for (int index = 0; const Model& model : models) {
      graph.output("y" + std::to_string(index++), graph.embed(model, {{"x", x}})["y"]);
    }
    return graph;
  }

  static std::vector<float> results(const Session& session) {
    std::vector<float> last;
    for (const auto& [name, value] : session.run({Tensor<float>({size})})) {
      last.push_back(values_of<float>(value).back());
    }
    return last;
  }

  static constexpr std::int64_t size = 512;
  const TemporaryFolder folder;
};

TEST_F(WeightFiles, OfOneNameStayApartWhereverTheResultGoes) {
  const Graph graph = side_by_side<fs::path>({save("a", 1), save("b", 2, "./weights.bin")});
  for (const char* place : {"a", "b", "."}) {
    graph.save(folder.path() / place / "both.onnx");
    EXPECT_THAT(results(Session(folder.path() / place / "both.onnx")), ElementsAre(10, 20));
  }
  EXPECT_THAT(results(load(graph)), ElementsAre(10, 20));
}

TEST_F(WeightFiles, StayApartInSubgraphs) {
  const fs::path first = save("a", 1);
  Graph graph;
  const GraphValue x = graph.input("x", ElementType::float32, {size});
  graph.output("a", graph.embed(first, {{"x", x}})["y"]);
  Graph branch;
  branch.output("y", branch.embed(save("b", 2), {{"x", x}})["y"]);
  graph.output("b", graph.node("If", {graph.constant(Tensor<bool>::scalar(true))},
                               {{"then_branch", branch}, {"else_branch", Graph(branch)}}));
  EXPECT_THAT(inspect_model(graph.serialize()).external_files, IsEmpty());
}

TEST_F(WeightFiles, AreNotCopiedIfTheyAreTheSame) {
  const fs::path saved = folder.path() / "a/all.onnx";
  const fs::path first = save("a", 1);
  side_by_side<fs::path>({first, first, save("copy", 1)}).save(saved);
  EXPECT_THAT(inspect_model(saved).external_files, ElementsAre("weights.bin"));
  EXPECT_THAT(results(Session(saved)), ElementsAre(10, 10, 10));
}

TEST_F(WeightFiles, AreNotMistakenForAnotherBesideTheResult) {
  const fs::path saved = save("b", 2).replace_filename("from-a.onnx");
  side_by_side<fs::path>({save("a", 1)}).save(saved);
  EXPECT_THAT(results(Session(saved)), ElementsAre(10));
}

TEST_F(WeightFiles, ThatCannotBeToldApartOrReadAreRefused) {
  const fs::path first = save("a", 1);
  std::vector<std::byte> bytes(fs::file_size(first));
  std::ifstream(first, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"weights.bin", "by their paths"}, [&] {
    side_by_side<std::span<const std::byte>>({bytes, bytes}).serialize();
  }));

  const Graph graph = side_by_side<fs::path>({first, save("b", 2)});
  fs::resize_file(folder.path() / "b/weights.bin", 100);
  EXPECT_TRUE(throws(ErrorCode::invalid_model, {"ends before"}, [&] { graph.serialize(); }));
}

}  // namespace
}  // namespace mortar::test
