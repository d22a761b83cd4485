// Models that change the case of text, on a system without their locale.

#include <gmock/gmock.h>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/models.hpp"

namespace mortar::test {
namespace {

#if defined(__linux__)

using testing::ElementsAre;

Graph lower_case(std::vector<Attribute> attributes) {
  attributes.emplace_back("case_change_action", "LOWER");
  Graph graph;
  const GraphValue x = graph.input("x", ElementType::string, {"n"});
  graph.output("y", graph.node("StringNormalizer", {x}, attributes), ElementType::string, {"m"});
  return graph;
}

std::vector<std::string> run(const Session& session) {
  return values_of<std::string>(session.run({Tensor<std::string>({2}, {"Red", "ÉTÉ Да"})})[0]);
}

TEST(TextLocale, IsNotNeeded) {
  const TemporaryFolder folder;
  for (const std::vector<Attribute>& attributes : std::vector<std::vector<Attribute>>{
           {}, {{"is_case_sensitive", 1}}, {{"locale", "fr_AQ.UTF-8"}}}) {
    lower_case(attributes).save(folder.path() / "text.onnx");
    EXPECT_THAT(run(Session(folder.path() / "text.onnx")), ElementsAre("red", "été да"));
  }
  EXPECT_THAT(run(load(lower_case({{"stopwords", {"RED"}}}))), ElementsAre("été да"));
}

TEST(TextLocale, IsNamedWithItsRemedyIfNoOtherWouldDo) {
  EXPECT_TRUE(throws(ErrorCode::invalid_model, {"install the locale tr_AQ.UTF-8", "locales-all"},
                     [] { load(lower_case({{"locale", "tr_AQ.UTF-8"}})); }));
}

#endif

}  // namespace
}  // namespace mortar::test
