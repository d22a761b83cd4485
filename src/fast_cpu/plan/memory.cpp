// Gives each stored result a place, and reuses those that nothing reads any more.

#include "fast_cpu/plan/plan.hpp"

namespace mortar::fast_cpu {

namespace {

struct Taken {
  Range bytes;
  Index last_stage = 0;
};

/// Takes the lowest gap that fits, which is also the likeliest to be in the cache. `blocks` is in
/// order of position.
Index take_gap(std::vector<Taken>& blocks, Index size, Index last_stage) {
  Index start = 0;
  auto next = blocks.begin();
  for (; next != blocks.end() && next->bytes.begin - start < size; ++next) start = next->bytes.end;
  blocks.insert(next, {{start, start + size}, last_stage});
  return start;
}

std::vector<Index> find_last_stages(const Plan& plan) {
  std::vector<Index> last_stages(plan.storages.size(), 0);
  for (Index stage = 0; stage < std::ssize(plan.stages); ++stage) {
    for (const Index member : plan.stages[stage].members) {
      for (const Reading& input : plan.storages[member].inputs) last_stages[input.storage] = stage;
    }
  }
  for (const Tensor& output : plan.outputs) last_stages[output.storage] = std::ssize(plan.stages);
  return last_stages;
}

}  // namespace

void place_storages(Plan& plan) {
  for (Index position = 0; position < std::ssize(plan.outputs); ++position) {
    const Tensor& output = plan.outputs[position];
    Storage& storage = plan.storages[output.storage];
    if (storage.place == Place::none && storage.bytes == bytes_of(output.type, output.count())) {
      storage.place = Place::output;
      storage.position = position;
    }
  }

  const std::vector<Index> last_stages = find_last_stages(plan);
  std::vector<Taken> live;
  for (Index index = 0; index < std::ssize(plan.stages); ++index) {
    const Stage& stage = plan.stages[index];
    plan.thread_bytes =
        std::max(plan.thread_bytes, stage.ring_bytes + bytes_of(Type::float32, stage.scratch));
    Storage& result = plan.storages[stage.members[0]];
    if (result.place != Place::none) continue;
    std::erase_if(live, [&](const Taken& block) { return block.last_stage < index; });
    const Index size = round_up(result.bytes, line_bytes);
    result.place = Place::arena;
    result.position = take_gap(live, size, last_stages[stage.members[0]]);
    plan.arena_bytes = std::max(plan.arena_bytes, result.position + size);
  }
}

}  // namespace mortar::fast_cpu
