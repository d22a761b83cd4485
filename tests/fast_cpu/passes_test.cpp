#include "fast_cpu/graph/passes.hpp"

#include <gmock/gmock.h>

#include "fast_cpu/graph/partition.hpp"
#include "fast_cpu/graphs.hpp"
#include "fast_cpu/ops/activation.hpp"
#include "fast_cpu/ops/arithmetic.hpp"
#include "fast_cpu/ops/conv.hpp"
#include "fast_cpu/ops/normalise.hpp"
#include "fast_cpu/ops/softmax.hpp"

namespace mortar::fast_cpu {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

/// Whether the nodes are of these kinds, in this order.
template <typename... Kinds>
bool consists_of(const Graph& graph) {
  auto node = graph.nodes.begin();
  return graph.nodes.size() == sizeof...(Kinds) && (((node++)->as<Kinds>() != nullptr) && ...);
}

class Passes : public testing::Test, public GraphWriter {
 protected:
  Graph optimised(std::vector<Index> outputs) {
    Graph graph = finish(std::move(outputs));
    optimise(graph);
    return graph;
  }

  /// A scale that is left after a function joins it when the graph is planned.
  Epilogue activation_of(Index output) {
    Epilogue all;
    // A softmax's own rounding hides that of merged numbers.
    Graph graph = optimised({op("Softmax", {output})});
    graph.nodes.pop_back();
    for (const Node& node : graph.nodes) {
      EXPECT_TRUE(node.as<Activation>() != nullptr && append(all, node.as<Activation>()->epilogue));
    }
    return all;
  }

  Index x_ = input();
};

TEST_F(Passes, JoinScalarsIntoOneScaleAndShift) {
  const Index y = op("Div", {op("Sub", {number(3), op("Mul", {x_, number(2)})}), number(4)});
  EXPECT_TRUE((consists_of<Activation, Softmax>(optimised({op("Softmax", {y})}))));
  EXPECT_EQ(activation_of(y).scale, -0.5F);
  EXPECT_EQ(activation_of(y).shift, 0.75F);
}

TEST_F(Passes, KeepScalarsApartIfTheirProductOverflows) {
  const Index y = op("Mul", {op("Mul", {x_, number(1e30F)}), number(1e30F)});
  EXPECT_TRUE((consists_of<Activation, Activation, Softmax>(optimised({op("Softmax", {y})}))));
}

TEST_F(Passes, RecogniseHardSwish) {
  const Index gate = op("Clip", {op("Add", {x_, number(3)}), number(0), number(6)});
  const Epilogue found = activation_of(op("Div", {op("Mul", {x_, gate}), number(6)}));
  EXPECT_EQ(found.function, Function::hard_swish);
  EXPECT_FLOAT_EQ(found.alpha, 1.0F / 6);
  EXPECT_FLOAT_EQ(found.beta, 0.5F);
  EXPECT_FLOAT_EQ(found.scale, 1);
}

TEST_F(Passes, RecogniseSiluAndGelu) {
  EXPECT_EQ(activation_of(op("Mul", {op("Sigmoid", {x_}), x_})).function, Function::silu);
  const Index half = op("Mul", {x_, number(0.5F)});
  const Index erf = op("Erf", {op("Div", {x_, number(1.4142135F)})});
  const Epilogue gelu = activation_of(op("Mul", {half, op("Add", {erf, number(1)})}));
  EXPECT_EQ(gelu.function, Function::gelu);
  EXPECT_EQ(gelu.scale, 1);
  const Index cubic = op("Add", {x_, op("Mul", {op("Pow", {x_, number(3)}), number(0.044715F)})});
  const Index tanh = op("Tanh", {op("Mul", {cubic, number(0.7978846F)})});
  EXPECT_EQ(activation_of(op("Mul", {half, op("Add", {tanh, number(1)})})).function,
            Function::gelu_tanh);
}

TEST_F(Passes, LeaveALookAlikeOfGelu) {
  const Index gate = op("Add", {op("Erf", {op("Div", {x_, number(1.4F)})}), number(1)});
  EXPECT_NE(optimised({op("Mul", {x_, gate})}).nodes.back().as<Binary>(), nullptr);
}

TEST_F(Passes, FoldABatchNormIntoAConvolution) {
  const auto both = [&](float value) { return constant({2}, {value, value}); };
  const Index y = op("BatchNormalization", {conv(x_, 3, 2), both(6), both(1), both(2), both(4)},
                     {{"epsilon", 0.0F}});
  const Graph graph = optimised({y});
  ASSERT_TRUE(consists_of<Conv>(graph));
  EXPECT_THAT(graph.nodes[0].as<Conv>()->weights.scales, Each(3));
  EXPECT_THAT(graph.nodes[0].as<Conv>()->weights.bias, ElementsAre(-5, -5));
}

TEST_F(Passes, FoldNothingAcrossPaddingOrIntoAnOutput) {
  const Index y = conv(op("Add", {x_, number(1)}), 3, 2, 3);
  EXPECT_TRUE((consists_of<Activation, Conv, Activation>(optimised({y, op("Neg", {y})}))));
}

TEST_F(Passes, RecogniseLayerNorm) {
  const Attributes last{{"axes", Dims{-1}}};
  const Index centred = op("Sub", {x_, op("ReduceMean", {x_}, last)});
  const Index variance = op("ReduceMean", {op("Pow", {centred, number(2)})}, last);
  const Index y = op("Div", {centred, op("Sqrt", {op("Add", {variance, number(1e-3F)})})});
  const Graph graph = optimised({op("Add", {op("Mul", {y, weights({5})}), weights({5})})});
  ASSERT_TRUE(consists_of<Normalise>(graph));
  EXPECT_EQ(graph.nodes[0].as<Normalise>()->how.epsilon, 1e-3F);
  EXPECT_TRUE(graph.nodes[0].as<Normalise>()->how.centres);
}

TEST_F(Passes, RecogniseRmsNorm) {
  const Index mean = op("ReduceMean", {op("Mul", {x_, x_})}, {{"axes", Dims{-1}}});
  const Index root = op("Sqrt", {op("Add", {mean, number(1e-6F)})});
  const Graph graph = optimised({op("Mul", {x_, op("Reciprocal", {root})})});
  ASSERT_TRUE(consists_of<Normalise>(graph));
  EXPECT_FALSE(graph.nodes[0].as<Normalise>()->how.centres);
}

TEST_F(Passes, RecogniseGroupNorm) {
  const Index groups = op("Reshape", {x_, integers({0, 2, -1})});
  const Index y =
      op("InstanceNormalization", {groups, constant({2}, {1, 1}), constant({2}, {0, 0})});
  const Graph graph = optimised({op("Reshape", {y, op("Shape", {x_})})});
  ASSERT_TRUE(consists_of<Normalise>(graph));
  EXPECT_EQ(graph.nodes[0].as<Normalise>()->groups, 2);
}

TEST_F(Passes, TurnAnExcitationIntoOneProductOfAConvolutionThatIsNotPooled) {
  const Index wide = conv(x_, 4, 32);
  const Index gate = op("Sigmoid", {op("GlobalAveragePool", {wide})});
  const Graph graph = optimised({op("Add", {wide, op("Mul", {wide, gate})})});
  ASSERT_TRUE((consists_of<Conv, Reduce, Conv, Activation, Binary>(graph)));
  EXPECT_EQ(graph.nodes[4].as<Binary>()->arithmetic, Arithmetic::multiply);
  EXPECT_EQ(graph.nodes[3].as<Activation>()->epilogue.shift, 1);
}

TEST_F(Passes, SplitAPartThatAPathLeavesAndRejoins) {
  const Index first = conv(x_, 3, 8);
  const Index second = conv(op("Softsign", {first}), 8, 8);
  source.outputs = {op("Softsign", {op("Add", {first, second})})};
  EXPECT_THAT(choose_parts(source, Taking::all).parts, ElementsAre(Part{0}, Part{2, 3}));
}

TEST_F(Passes, TakeMatricesOfAnySizeAndLeaveALargeTableUnread) {
  const auto large = [&] {
    return constant({Type::float32, {30'000, 5000}, [] {
                       ADD_FAILURE() << "choosing parts read the weights";
                       return Bytes();
                     }});
  };
  source.outputs = {op("MatMul", {x_, large()}), op("Gather", {large(), input({}, Type::int64)})};
  const Partition partition = choose_parts(source, Taking::all);
  EXPECT_THAT(partition.parts, ElementsAre(Part{0}));
  EXPECT_THAT(partition.reasons[1], HasSubstr("reads in place"));
}

}  // namespace
}  // namespace mortar::fast_cpu
