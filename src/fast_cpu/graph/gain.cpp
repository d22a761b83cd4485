#include "fast_cpu/graph/gain.hpp"

#include <algorithm>
#include <array>

#include "fast_cpu/graph/passes.hpp"

namespace mortar::fast_cpu {

namespace {

struct Fusion {
  std::string_view first;
  std::string_view second;         ///< empty for any operator
  bool continues_another = false;  ///< only if `first` is itself fused into what is before it
};

/// The pairs that the runtime runs as one kernel, after it has offered them to providers.
constexpr Fusion runtime_fusions[] = {
    {"Conv", "Add"},
    {"Conv", "Relu"},
    {"Conv", "Clip"},
    {"Conv", "LeakyRelu"},
    {"Conv", "Sigmoid"},
    {"Conv", "HardSigmoid"},
    {"Conv", "Tanh"},
    {"Gemm", "Relu"},
    {"Add", "Relu", true},
    {"DequantizeLinear", ""},
    {"DynamicQuantizeLinear", "Mul"},
    {"MatMulInteger", "Cast"},
    {"Cast", "Mul", true},
    {"Mul", "Add", true},
};

constexpr std::string_view fused_prefix = "the runtime fuses it with the ";

const Fusion* find_fusion(const SourceNode& first, const SourceNode& second) {
  const auto* found = std::ranges::find_if(runtime_fusions, [&](const Fusion& fusion) {
    return fusion.first == first.op && (fusion.second.empty() || fusion.second == second.op);
  });
  return found == std::end(runtime_fusions) ? nullptr : found;
}

Guess guess_for(const Graph& graph, ValueId id, const std::vector<Guess>& made,
                const std::vector<Guess>& sources) {
  if (id == unknown) return {};
  const Value& value = graph.values[id];
  if (value.constant != nullptr) return {static_cast<double>(value.constant->count())};
  return value.producer == unknown ? sources[value.source] : made[id];
}

Estimate estimate_node(const Graph& graph, const Node& node, std::vector<Guess>& made,
                       const std::vector<Guess>& sources) {
  std::vector<Guess> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs) inputs.push_back(guess_for(graph, input, made, sources));
  const Estimate estimate = node.op->estimate(inputs);
  for (const ValueId output : node.outputs) made[output] = estimate.result;
  return estimate;
}

}  // namespace

std::string lost_fusion(const SourceGraph& source, const Links& links,
                        const std::vector<std::string>& reasons, Index node) {
  for (const Index producer : links.before[node]) {
    const Fusion* fusion = find_fusion(source.nodes[producer], source.nodes[node]);
    if (fusion == nullptr || reasons[producer].empty()) continue;
    if (!fusion->continues_another)
      return std::string(fused_prefix) + source.nodes[producer].op + " before it";
    if (reasons[producer].starts_with(fused_prefix)) return reasons[producer];
  }
  return {};
}

GainEstimator::GainEstimator(const SourceGraph& source, const Links& links,
                             const Importer& importer)
    : source_(source), links_(links) {
  for (const SourceValue& value : source.values)
    guesses_.push_back(guess_from_declaration(value, {128, true}));
  const Graph& graph = importer.graph();
  std::vector<Guess> made(graph.values.size());
  auto next = graph.nodes.begin();
  for (Index position = 0; position < std::ssize(source.nodes); ++position) {
    const SourceNode& node = source.nodes[position];
    const bool is_imported = next != graph.nodes.end() && next->origin == position;
    double loss = 0;
    Work& work = work_.emplace_back();
    for (; next != graph.nodes.end() && next->origin == position; ++next) {
      const Estimate estimate = estimate_node(graph, *next, made, guesses_);
      model_time_ += estimate.runtime;
      if (estimate.multiply_adds > work.multiply_adds) work.precision = estimate.precision;
      work.multiply_adds += estimate.multiply_adds;
      if (estimate.wants_channels_last)
        loss += estimate.own - 2 * estimate.runtime - estimate.result.count * costs::layout_change;
    }
    std::vector<Guess> inputs;
    for (const Index input : node.inputs) {
      if (input != unknown && source.values[input].constant == nullptr)
        inputs.push_back(guesses_[input]);
    }
    model_time_ +=
        costs::runtime_node + (is_imported ? 0 : largest(inputs).count * costs::runtime_pass);
    is_much_slower_.push_back(loss > costs::part + largest(inputs).count * costs::layout_change);
    for (const Index output : node.outputs) {
      if (output == unknown) continue;
      const Dims& declared = source.values[output].dims;
      if (is_imported && (declared.empty() || std::ranges::min(declared) < 0)) {
        guesses_[output] = guess_for(graph, importer.find(output), made, guesses_);
      } else {
        guesses_[output] = guess_from_declaration(source.values[output], largest(inputs));
      }
    }
  }
}

Guess GainEstimator::guess_from_declaration(const SourceValue& value, Guess otherwise) const {
  if (value.dims.empty()) return value.constant != nullptr ? Guess() : otherwise;
  // An open batch is taken to be one, and an open length or side to be a short sentence's.
  constexpr double usual_size = 128;
  constexpr Index most_open_axes = 2;
  Guess guess;
  Index open_axes = 0;
  for (std::size_t axis = 0; axis < value.dims.size(); ++axis) {
    if (value.dims[axis] >= 0) {
      guess.count *= value.dims[axis];
    } else if ((axis > 0 || value.dims.size() == 1) && open_axes++ < most_open_axes) {
      guess = {guess.count * usual_size, true};
    }
  }
  return guess;
}

Graph GainEstimator::optimised(const Part& part) const {
  Importer importer(source_);
  std::vector<Index> outputs;
  const auto is_outside = [&](Index reader) { return !std::ranges::binary_search(part, reader); };
  for (const Index node : part) {
    importer.add(node);
    for (const Index output : source_.nodes[node].outputs) {
      if (output != unknown && std::ranges::any_of(links_.readers[output], is_outside))
        outputs.push_back(output);
    }
  }
  Graph graph = importer.finish({}, outputs);
  optimise(graph);
  return graph;
}

bool GainEstimator::runtime_fuses(const Graph& graph, const Node& node) const {
  return std::ranges::any_of(node.inputs, [&](ValueId input) {
    const NodeId producer = input == unknown ? unknown : graph.values[input].producer;
    return producer != unknown && graph.nodes[producer].origin != node.origin &&
           find_fusion(source_.nodes[graph.nodes[producer].origin], source_.nodes[node.origin]) !=
               nullptr;
  });
}

std::string GainEstimator::objection_to(const Part& part) const {
  const Graph graph = optimised(part);
  if (std::ranges::count(graph.values, Type::bfloat16, &Value::type) > 0) {
    return "the runtime computes bfloat16 in float32, and would have to cast at the part's edges";
  }
  std::vector<Guess> made(graph.values.size());
  double runtime = 0;
  double own = costs::runtime_node + costs::part;
  bool changes_layout = false;
  for (const Node& node : graph.nodes) {
    const Estimate estimate = estimate_node(graph, node, made, guesses_);
    changes_layout |= estimate.wants_channels_last;
    if (runtime_fuses(graph, node)) continue;
    runtime += estimate.runtime + costs::runtime_node;
    own += estimate.own;
  }
  double edges = 0;
  for (ValueId id = 0; changes_layout && id < std::ssize(graph.values); ++id) {
    const Value& value = graph.values[id];
    if ((value.source != unknown && value.constant == nullptr) ||
        std::ranges::count(graph.outputs, id) > 0) {
      edges += guess_for(graph, id, made, guesses_).count * costs::layout_change;
    }
  }
  const double wanted = costs::least_gain * runtime;
  if (runtime - own < wanted)
    return "the part that it would be in is estimated to run no faster than in the runtime";
  if (runtime - own - edges < wanted) {
    return "changing the layout at the edges of the part that it would be in costs what the part "
           "gains";
  }
  if (runtime - own - edges < costs::least_gain_in_model * model_time_) {
    return "the part that it would be in is too little of the model to matter";
  }
  return {};
}

}  // namespace mortar::fast_cpu
