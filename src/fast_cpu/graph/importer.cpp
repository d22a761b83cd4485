#include "fast_cpu/graph/importer.hpp"

#include <algorithm>

#include "fast_cpu/graph/precision.hpp"

namespace mortar::fast_cpu {

// The build lists the files in ops/.
#define MORTAR_OPERATOR_FILE(name) void add_##name##_rules(Rules& rules);
#include "operator_files.inc"
#undef MORTAR_OPERATOR_FILE

namespace {

/// An operator that a later opset redefines may mean something else.
constexpr int newest_known_opset = 26;

const Rules all_rules = [] {
  Rules rules;
#define MORTAR_OPERATOR_FILE(name) add_##name##_rules(rules);
#include "operator_files.inc"  // NOLINT(readability-duplicate-include)
#undef MORTAR_OPERATOR_FILE
  return rules;
}();

class Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void decline_type(Type type) {
  Import::decline(type == Type::other
                      ? "it works on a type that fast-cpu lacks"
                      : "fast-cpu does not run it on " + std::string(name_of(type)));
}

}  // namespace

bool has_rule(std::string_view op) { return all_rules.contains(op); }

void Import::decline(const std::string& reason) { throw Declined(reason); }

ValueId Import::input(Index position) {
  require(has_input(position), "an input is missing");
  const Index id = node().inputs[position];
  if (!stand_in_ && bits_of(source_.values[id].type) < 8) decline_type(source_.values[id].type);
  if (const auto found = constant(position); found && found->bytes() > most_copied_bytes) {
    decline("it reads a constant of more than " + std::to_string(most_copied_bytes >> 20) +
            " MiB, which the runtime reads in place and fast-cpu would have to copy");
  }
  return stand_in_ ? id : value_for(id);
}

ValueId Import::input(Index position, std::initializer_list<Type> types) {
  const ValueId given = input(position);
  if (std::ranges::count(types, type_of(given)) > 0) return given;
  const ValueId value = in_precision(given, Type::float32);
  if (std::ranges::count(types, type_of(value)) == 0) decline_type(type_of(given));
  return value;
}

ValueId Import::table(Index position) {
  const auto found = constant(position);
  return found != nullptr && found->type == Type::float32 ? value_for(node_->inputs[position])
                                                          : floats(position);
}

ValueId Import::in_precision(ValueId value, Type type) {
  const auto is_change = [&](Type from, Type to) { return type_of(value) == from && type == to; };
  return is_change(Type::float16, Type::float32) || is_change(Type::float32, Type::float16)
             ? emit(ChangeOfPrecision(type), {value}, type)
             : value;
}

ValueId Import::list(std::string_view attribute, Index position) {
  if (node_->attributes.contains(attribute)) return add(integer_constant(get(attribute, Dims())));
  return has_input(position) ? integers(position) : unknown;
}

std::shared_ptr<const Constant> Import::constant(Index position) const {
  if (const Value* value = derived(position)) return value->constant;
  return has_input(position) ? widened(source_.values[node_->inputs[position]].constant) : nullptr;
}

std::shared_ptr<const Constant> Import::weights(Index position, std::string_view role) const {
  auto found = constant(position);
  if (found == nullptr) decline("its " + std::string(role) + " may change from run to run");
  if (found->type != Type::float32) decline_type(found->type);
  if (found->count() == 0) decline("there is nothing in its " + std::string(role));
  return found;
}

const Value* Import::derived(Index position) const {
  if (!has_input(position)) return nullptr;
  const Index id = node().inputs[position];
  if (stand_in_) return &graph_.values[id];
  const auto found = values_.find(id);
  if (found == values_.end()) return nullptr;
  // Only the node that dequantises a constant is sure to share a part with its reader.
  const Value& value = graph_.values[found->second];
  return value.constant != nullptr && value.constant->quantised && value.source == id ? &value
                                                                                      : nullptr;
}

Values Import::as(const std::string& op, Values inputs,
                  decltype(SourceNode::attributes) attributes) {
  constexpr int plain_version = 13;
  attributes.insert(node_->attributes.begin(), node_->attributes.end());
  stand_in_ = {.op = op,
               .version = plain_version,
               .inputs = std::move(inputs),
               .outputs = node_->outputs,
               .attributes = std::move(attributes)};
  Values results = all_rules.at(op)(*this);
  stand_in_.reset();
  return results;
}

Values Import::emit(std::shared_ptr<Operator> op, Values inputs, const std::vector<Type>& results) {
  if (node_->allowance.precision != Precision::exact) op->allow(node_->allowance);
  return graph_.add_node({.op = std::move(op),
                          .inputs = std::move(inputs),
                          .origin = node_ - source_.nodes.data(),
                          .name = node_->op + " node \"" + node_->name + '"'},
                         results);
}

ValueId Import::value_for(Index source_value) {
  const auto [entry, is_new] = values_.try_emplace(source_value);
  if (is_new) {
    const SourceValue& value = source_.values[source_value];
    auto constant = widened(value.constant);
    const Type type = constant != nullptr ? constant->type : value.type;
    entry->second = graph_.add_value({type, unknown, std::move(constant), source_value});
  }
  return entry->second;
}

std::string Importer::add(Index node) {
  const SourceNode& source = import_.source_.nodes[node];
  if (!source.owner.empty()) return source.owner + " has taken it";
  if (!has_rule(source.op)) return "fast-cpu does not have this operator";
  if (source.version > newest_known_opset) {
    return "it is from an opset after " + std::to_string(newest_known_opset);
  }
  const std::size_t earlier_nodes = import_.graph_.nodes.size();
  try {
    translate(source);
    return {};
  } catch (const Declined& declined) {
    import_.graph_.nodes.resize(earlier_nodes);
    return declined.what();
  }
}

void Importer::insist_on(Index node) {
  if (const std::string reason = add(node); !reason.empty()) {
    const SourceNode& source = import_.source_.nodes[node];
    throw std::invalid_argument("cannot run the " + source.op + " node \"" + source.name +
                                "\": " + reason);
  }
}

void Importer::translate(const SourceNode& node) {
  import_.node_ = &node;
  import_.stand_in_.reset();
  Values results = all_rules.find(node.op)->second(import_);
  results.resize(node.outputs.size(), unknown);
  for (Index at = 0; at < std::ssize(results); ++at) {
    if (node.has_output(at) && results[at] == unknown) {
      Import::decline("fast-cpu does not make its output " + std::to_string(at + 1));
    }
  }
  for (Index at = 0; at < std::ssize(results); ++at) {
    if (!node.has_output(at)) continue;
    import_.values_[node.outputs[at]] = results[at];
    Value& value = import_.graph_.values[results[at]];
    if (value.constant != nullptr && value.source == unknown) value.source = node.outputs[at];
  }
}

Graph Importer::finish(const std::vector<Index>& inputs, const std::vector<Index>& outputs) {
  Graph& graph = import_.graph_;
  for (const Index value : inputs) graph.inputs.push_back(import_.value_for(value));
  for (const Index value : outputs) {
    const ValueId made = import_.value_for(value);
    if (const NodeId producer = graph.values[made].producer; producer != unknown) {
      import_.node_ = &import_.source_.nodes[graph.nodes[producer].origin];
    }
    graph.outputs.push_back(import_.in_precision(made, import_.source_.values[value].type));
  }
  graph.tidy();
  return std::move(graph);
}

}  // namespace mortar::fast_cpu
