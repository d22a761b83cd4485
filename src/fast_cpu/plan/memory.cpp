// Gives each stored result a place, and reuses those that nothing reads any more.

#include "fast_cpu/buffer.hpp"
#include "fast_cpu/plan/plan.hpp"

namespace mortar::fast_cpu {

namespace {

struct Block {
  Range floats;
  Index last_stage = 0;
};

/// Takes the lowest gap that fits, which is also the likeliest to be in the cache. `blocks` is in
/// order of position.
Index take_gap(std::vector<Block>& blocks, Index size, Index last_stage) {
  Index start = 0;
  auto next = blocks.begin();
  for (; next != blocks.end() && next->floats.begin - start < size; ++next)
    start = next->floats.end;
  blocks.insert(next, {{start, start + size}, last_stage});
  return start;
}

std::vector<Index> find_last_stages(const Plan& plan, const std::vector<NodeId>& outputs) {
  std::vector<Index> last_stages(plan.tensors.size(), 0);
  for (Index stage = 0; stage < std::ssize(plan.stages); ++stage) {
    for (const NodeId node : plan.stages[stage].nodes) {
      for (const NodeId input : plan.tensors[node].inputs) {
        last_stages[plan.tensors[input].storage] = stage;
      }
    }
  }
  for (const NodeId output : outputs) {
    last_stages[plan.tensors[output].storage] = std::ssize(plan.stages);
  }
  return last_stages;
}

}  // namespace

void place_tensors(Plan& plan, const std::vector<NodeId>& outputs) {
  for (Index position = 0; position < std::ssize(outputs); ++position) {
    Tensor& tensor = plan.tensors[plan.tensors[outputs[position]].storage];
    if (tensor.step != nullptr && tensor.place == Place::none) {
      tensor.place = Place::output;
      tensor.position = position;
    }
  }

  const std::vector<Index> last_stages = find_last_stages(plan, outputs);
  std::vector<Block> live;
  for (Index index = 0; index < std::ssize(plan.stages); ++index) {
    const Stage& stage = plan.stages[index];
    plan.thread_floats = std::max(plan.thread_floats, stage.ring_floats + stage.scratch);
    Tensor& result = plan.tensors[stage.nodes[0]];
    if (result.place != Place::none) continue;
    std::erase_if(live, [&](const Block& block) { return block.last_stage < index; });
    const Index size = round_up(element_count(result.dims), floats_per_line);
    result.place = Place::arena;
    result.position = take_gap(live, size, last_stages[stage.nodes[0]]);
    plan.arena_floats = std::max(plan.arena_floats, result.position + size);
  }
}

}  // namespace mortar::fast_cpu
