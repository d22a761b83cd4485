#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fast_cpu/machine.hpp"
#include "fast_cpu/plan/tensor.hpp"
#include "fast_cpu/steps/step.hpp"

namespace mortar::fast_cpu {

class Program;

enum class Place : std::uint8_t {
  none,    ///< results that nothing reads, or that a fusion made needless
  input,   ///< `position` is the program's input
  known,   ///< a constant, or what follows from constants and shapes
  output,  ///< `position` is the program's output
  arena,   ///< `position` is an offset in the run's memory
  ring,    ///< `position` is an offset in the thread's memory
};

/// Where a step finds one of its inputs.
struct Reading {
  Index storage = unknown;
  Index offset = 0;  ///< in bytes, as is the pitch
  Index pitch = 0;
  /// Each row that is read lies within that row of the storage, so a ring would do.
  bool follows_rows = false;
};

/// Memory that tensors are views of.
struct Storage {
  Index bytes = 0;
  Place place = Place::none;
  Index position = 0;
  Bytes known;
  Index capacity = View::whole;  ///< in rows

  std::unique_ptr<Step> step;  ///< that fills it in each run
  std::vector<Reading> inputs;
  const std::string* name = nullptr;  ///< of the step's node
};

/// Steps that run together, a band of rows at a time. Only the last result is stored whole. The
/// others pass through small rings, and so never leave the cache.
struct Stage {
  std::vector<Index> members;  ///< storages, last step first
  /// For each step but the last, the rows that each band of the last needs from it.
  std::vector<std::vector<Range>> needs;
  Index ring_bytes = 0;
  Index scratch = 0;  ///< in floats
  double cost = 0;
};

/// All that a plan depends on in one input.
struct Signature {
  Dims dims;
  std::vector<std::byte> contents;  ///< if Program::plans_with_contents()

  bool operator==(const Signature&) const = default;
};

/// Everything about a run that follows from the shapes of its inputs.
struct Plan {
  std::vector<Signature> inputs;
  std::vector<Storage> storages;  ///< each after those that its step reads
  Tensors outputs;                ///< all dense
  std::vector<Stage> stages;
  Index arena_bytes = 0;
  Index thread_bytes = 0;
  Index held_bytes = 0;  ///< that keeping the plan costs, roughly
};

/// The sizes, in bytes, that decide which steps share a stage.
struct StageLimits {
  Index smallest_streamed = caches().second / 4;  ///< a smaller result stays in the cache as it is
  /// Of a stage's rings, weights and scratch. Weights are fetched ahead, so they may spill.
  Index working_set = std::max<Index>(caches().second * 5 / 2, 2560 * 1024);
  Index fewest_bands = 8;  ///< to share between threads
};

/// Throws ShapeError, naming the node, if the inputs do not fit.
Plan make_plan(const Program& program, std::vector<Signature> inputs,
               const StageLimits& limits = {});

// The later phases of make_plan().
void form_stages(Plan& plan, const StageLimits& limits);
void place_storages(Plan& plan);

}  // namespace mortar::fast_cpu
