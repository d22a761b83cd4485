#include "fast_cpu/graph/passes.hpp"

#include <gmock/gmock.h>

#include "fast_cpu/graph/partition.hpp"
#include "fast_cpu/graphs.hpp"

namespace mortar::fast_cpu {
namespace {

using testing::Each;
using testing::ElementsAre;
using Ops = std::vector<Op>;

Ops work_of(const Graph& graph) {
  Ops ops;
  for (const Node& node : graph.nodes) {
    if (node.op != Op::input && node.op != Op::constant) ops.push_back(node.op);
  }
  return ops;
}

class Passes : public testing::Test, public GraphWriter {
 protected:
  Graph after(std::initializer_list<void (*)(Graph&)> passes, std::vector<Index> outputs) {
    Graph graph = finish(std::move(outputs));
    for (const auto pass : passes) pass(graph);
    return graph;
  }

  Epilogue activation_of(Index output) {
    const Graph graph = after({fold_scalars, fuse_activations, fold_into_producers}, {output});
    EXPECT_EQ(work_of(graph), Ops{Op::unary});
    return graph.nodes.back().epilogue;
  }

  Index x_ = input(4);
};

TEST_F(Passes, JoinScalarsIntoOneScaleAndShift) {
  const Index y = op("Div", {op("Sub", {number(3), op("Mul", {x_, number(2)})}), number(4)});
  const Graph graph = after({fold_scalars}, {y});
  ASSERT_EQ(work_of(graph), Ops{Op::unary});
  EXPECT_EQ(graph.nodes.back().epilogue.scale, -0.5F);
  EXPECT_EQ(graph.nodes.back().epilogue.shift, 0.75F);
}

TEST_F(Passes, KeepScalarsApartIfTheirProductOverflows) {
  const Index y = op("Mul", {op("Mul", {x_, number(1e30F)}), number(1e30F)});
  EXPECT_EQ(work_of(after({fold_scalars}, {y})), (Ops{Op::unary, Op::unary}));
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
  const Graph graph = after({fold_scalars, fuse_activations}, {op("Mul", {x_, gate})});
  EXPECT_EQ(graph.nodes.back().op, Op::binary);
}

TEST_F(Passes, FoldABatchNormAndAnActivationIntoAConvolution) {
  const auto both = [&](float value) { return constant({2}, {value, value}); };
  const Index y = op("BatchNormalization", {conv(x_, 3, 2), both(6), both(1), both(2), both(4)},
                     {{"epsilon", 0.0F}});
  const Graph graph = after({fold_into_producers}, {op("Relu", {y})});
  ASSERT_EQ(work_of(graph), Ops{Op::conv});
  EXPECT_THAT(graph.nodes.back().weights.scales, Each(3));
  EXPECT_THAT(graph.nodes.back().weights.bias, Each(-5));
  EXPECT_EQ(graph.nodes.back().epilogue.function, Function::clamp);
}

TEST_F(Passes, FoldNothingAcrossPaddingOrIntoAnOutput) {
  const Index y = conv(op("Add", {x_, number(1)}), 3, 2, 3);
  const Graph graph = after({fold_scalars, fold_into_producers}, {y, op("Relu", {y})});
  EXPECT_EQ(work_of(graph), (Ops{Op::unary, Op::conv, Op::unary}));
}

TEST_F(Passes, RecogniseLayerNorm) {
  const Attributes last{{"axes", Dims{-1}}};
  const Index centred = op("Sub", {x_, op("ReduceMean", {x_}, last)});
  const Index variance = op("ReduceMean", {op("Pow", {centred, number(2)})}, last);
  Index y = op("Div", {centred, op("Sqrt", {op("Add", {variance, number(1e-3F)})})});
  y = op("Add", {op("Mul", {y, weights({5})}), weights({5})});
  const Graph graph = after({fold_scalars, fuse_blocks, fold_into_producers}, {y});
  ASSERT_EQ(work_of(graph), Ops{Op::layer_norm});
  EXPECT_EQ(graph.nodes.back().epsilon, 1e-3F);
}

TEST_F(Passes, RecogniseAttentionAndReadItsKeysInPlace) {
  const Index keys = op("Transpose", {input(4)}, {{"perm", Dims{0, 1, 3, 2}}});
  const Index scores = op("Div", {op("MatMul", {op("Mul", {x_, number(3)}), keys}), number(4)});
  const Index y = op("MatMul", {op("Softmax", {op("Add", {input(2), scores})}), input(4)});
  const Graph graph = after({optimise}, {y});
  ASSERT_EQ(work_of(graph), Ops{Op::attention});
  EXPECT_EQ(graph.nodes.back().factor, 0.75F);
  EXPECT_EQ(graph.nodes.back().inputs.size(), 4);
}

TEST_F(Passes, TurnAnExcitationIntoOneProductOfAConvolutionThatIsNotPooled) {
  const Index wide = conv(x_, 4, 32);
  const Index gate = op("Sigmoid", {op("GlobalAveragePool", {wide})});
  const Graph graph = after({fuse_blocks, fold_into_producers, pool_before_widening},
                            {op("Add", {wide, op("Mul", {wide, gate})})});
  ASSERT_EQ(work_of(graph), (Ops{Op::conv, Op::mean, Op::conv, Op::unary, Op::binary}));
  EXPECT_TRUE(graph.nodes.back().is(Arithmetic::multiply));
  EXPECT_EQ(graph[graph.nodes.back().inputs[1]].epilogue.shift, 1);
}

TEST_F(Passes, ChangeLayoutOnlyAtTheEdges) {
  const Index y = conv(x_, 3, 8);
  const Index joined = op("Concat", {y, op("Mul", {y, weights({8, 1, 1})})}, {{"axis", Index{1}}});
  EXPECT_EQ(work_of(after({assign_layouts}, {conv(joined, 16, 4)})),
            (Ops{Op::transpose, Op::conv, Op::binary, Op::concat, Op::conv, Op::transpose}));
}

TEST_F(Passes, NeedNoTransposeForAChannelsLastModel) {
  const Index y = conv(op("Transpose", {x_}, {{"perm", Dims{0, 3, 1, 2}}}), 3, 8);
  const Index result = op("Transpose", {y}, {{"perm", Dims{0, 2, 3, 1}}});
  EXPECT_EQ(work_of(after({assign_layouts}, {result})), Ops{Op::conv});
}

TEST_F(Passes, SplitAPartThatAPathLeavesAndRejoins) {
  const Index first = conv(x_, 3, 8);
  const Index second = conv(op("Softsign", {first}), 8, 8);
  op("Relu", {op("Softsign", {op("Add", {first, second})})});
  EXPECT_THAT(choose_parts(source), ElementsAre(Part{0}, Part{2, 3}));
}

TEST_F(Passes, LeaveVeryLargeMatricesToTheRuntime) {
  const Index matrix = weights({8, 8});
  op("MatMul", {conv(x_, 3, 8), matrix});
  EXPECT_THAT(choose_parts(source), ElementsAre(Part{0, 1}));
  source.values[matrix].dims = {5000, 5000};
  EXPECT_THAT(choose_parts(source), ElementsAre(Part{0}));
}

}  // namespace
}  // namespace mortar::fast_cpu
