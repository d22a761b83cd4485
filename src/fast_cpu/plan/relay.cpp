#include "fast_cpu/plan/relay.hpp"

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/graph/passes.hpp"
#include "fast_cpu/graph/pieces.hpp"

namespace mortar::fast_cpu {

namespace {

Index position_in(const Dims& list, Index value) {
  const auto found = std::ranges::find(list, value);
  return found == list.end() ? unknown : found - list.begin();
}

std::vector<Type> edge_types(const Graph& graph) {
  std::vector<Type> types;
  for (const Values* edge : {&graph.inputs, &graph.outputs}) {
    for (const ValueId id : *edge) types.push_back(graph.values[id].type);
  }
  return types;
}

/// Between pieces float32 stays as it is, where the model has float16. So this changes the types of
/// the values in `part`.
Graph import_piece(SourceGraph& part, const Piece& piece) {
  Importer importer(part);
  for (const Index node : piece.nodes) importer.insist_on(node);
  for (const Index output : piece.outputs) {
    if (position_in(part.outputs, output) != unknown) continue;
    part.values[output].type = importer.graph().values[importer.find(output)].type;
  }
  Graph graph = importer.finish(piece.inputs, piece.outputs);
  optimise(graph);
  return graph;
}

Range addresses_of(const void* data, Index bytes) {
  const auto first = static_cast<Index>(reinterpret_cast<std::uintptr_t>(data));
  return {first, first + bytes};
}

/// The input that the plan can turn into this output where it lies, or `unknown`.
Index updated_input(const Plan& plan, Index output) {
  const Storage& result = plan.storages[plan.outputs[output].storage];
  if (result.place != Place::output || result.position != output ||
      result.step->updated_input == unknown) {
    return unknown;
  }
  const Index id = result.inputs[result.step->updated_input].storage;
  Index readers = std::ranges::count(plan.outputs, id, &Tensor::storage);
  for (const Storage& other : plan.storages) {
    readers += std::ranges::count(other.inputs, id, &Reading::storage);
  }
  const Storage& source = plan.storages[id];
  return source.place == Place::input && source.bytes == result.bytes && readers == 1
             ? source.position
             : unknown;
}

}  // namespace

Relay::Relay(const SourceGraph& part, WeightStore& store) {
  const Index earlier_bytes = store.packed_bytes();
  Dims numbers(part.values.size(), unknown);
  const auto number = [&](Index value) {
    numbers[value] = std::ssize(last_readers_);
    last_readers_.push_back(unknown);
  };
  for (const Index input : part.inputs) {
    input_types_.push_back(part.values[input].type);
    number(input);
  }
  SourceGraph retyped = part;
  for (const Piece& piece : cut_around_caches(part)) {
    const Index turn = std::ssize(legs_);
    Leg leg{Program(import_piece(retyped, piece), store), {}, {}, turn};
    if (piece.twin != unknown &&
        edge_types(legs_[piece.twin].program.graph()) == edge_types(leg.program.graph())) {
      leg.twin = piece.twin;
    }
    for (const Index input : piece.inputs) {
      leg.inputs.push_back(numbers[input]);
      last_readers_[numbers[input]] = turn;
    }
    for (const Index output : piece.outputs) {
      leg.positions.push_back(position_in(part.outputs, output));
      number(output);
    }
    legs_.push_back(std::move(leg));
  }
  packed_bytes_ = store.packed_bytes() - earlier_bytes;
}

void Relay::run(std::vector<Argument> inputs, const Allocate& allocate,
                const Execute& execute) const {
  std::vector<Held> held;
  held.reserve(last_readers_.size());
  for (Argument& input : inputs) {
    const Index bytes = bytes_of(input_types_[held.size()], element_count(input.dims));
    held.push_back({std::move(input), bytes});
  }
  std::vector<const void*> read;
  std::vector<void*> written;
  for (Index turn = 0; turn < std::ssize(legs_); ++turn) {
    const Leg& leg = legs_[turn];
    const std::shared_ptr<const Plan> plan = plan_for(leg, held);
    written.clear();
    for (Index at = 0; at < std::ssize(plan->outputs); ++at) {
      const Tensor& output = plan->outputs[at];
      Held& made = held.emplace_back(Held{{output.dims}, bytes_of(output.type, output.count())});
      const bool is_returned = leg.positions[at] != unknown;
      if (!is_returned) made.memory = Buffer(made.bytes);
      made.tensor.data = written.emplace_back(is_returned ? allocate(leg.positions[at], output.dims)
                                                          : made.memory.data<void>());
      if (is_returned) protect_inputs(turn, *plan, at, made, held);
    }
    read.clear();
    for (const Index input : leg.inputs) read.push_back(held[input].tensor.data);
    execute(*plan, read, written);
    for (const Index input : leg.inputs) {
      if (last_readers_[input] == turn) held[input].memory = {};
    }
  }
}

std::shared_ptr<const Plan> Relay::plan_for(const Leg& leg, const std::vector<Held>& held) const {
  std::vector<Signature> signatures(leg.inputs.size());
  for (Index at = 0; at < std::ssize(signatures); ++at) {
    const Held& input = held[leg.inputs[at]];
    signatures[at].dims = input.tensor.dims;
    if (!leg.program.plans_with_contents(at)) continue;
    const auto* first = static_cast<const std::byte*>(input.tensor.data);
    signatures[at].contents.assign(first, first + input.bytes);
  }
  try {
    return legs_[leg.twin].program.plan_for(signatures);
  } catch (const ShapeError&) {
    // Fails again, and names this leg's own node.
    return leg.program.plan_for(signatures);
  }
}

/// The caller may have bound an output to an input's memory. What is still to be read is then
/// copied first, unless it is a cache that is only appended to.
void Relay::protect_inputs(Index turn, const Plan& plan, Index output, const Held& written,
                           std::vector<Held>& held) const {
  const Leg& leg = legs_[turn];
  const Range target = addresses_of(written.tensor.data, written.bytes);
  for (Index number = 0; number < std::ssize(input_types_); ++number) {
    Held& input = held[number];
    const Range source = addresses_of(input.tensor.data, input.bytes);
    if (last_readers_[number] < turn ||
        std::max(source.begin, target.begin) >= std::min(source.end, target.end)) {
      continue;
    }
    const Index updated = updated_input(plan, output);
    if (source.begin == target.begin && last_readers_[number] == turn && updated != unknown &&
        leg.inputs[updated] == number) {
      continue;
    }
    input.memory = Buffer::copy_of(input.tensor.data, input.bytes);
    input.tensor.data = input.memory.data<void>();
  }
}

}  // namespace mortar::fast_cpu
