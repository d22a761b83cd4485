#pragma once

#include <memory>
#include <vector>

#include "fast_cpu/plan/program.hpp"
#include "fast_cpu/steps/step.hpp"

namespace mortar::fast_cpu {

enum class Place : std::uint8_t {
  none,      ///< integers, and results that a fusion made needless
  input,     ///< `position` is the program's input
  constant,  ///< `position` is the node
  output,    ///< `position` is the program's output
  arena,     ///< `position` is an offset in the run's memory
  ring,      ///< `position` is an offset in the thread's memory
};

/// What one run makes of a node.
struct Tensor {
  Dims dims;  ///< for an integer node, its contents
  /// The node whose memory holds it: itself, unless it only gives that memory another shape.
  NodeId storage = unknown;
  std::unique_ptr<Step> step;
  std::vector<NodeId> inputs;  ///< of the step

  Place place = Place::none;
  Index position = 0;
  Index row_size = 0;
  Index capacity = 1;  ///< in rows
};

/// Steps that run together, a band of rows at a time. Only the last result is stored whole. The
/// others pass through small rings, and so never leave the cache.
struct Stage {
  std::vector<NodeId> nodes;  ///< last step first
  /// For each step but the last, the rows that each band of the last needs from it.
  std::vector<std::vector<Range>> needs;
  Index ring_floats = 0;
  Index scratch = 0;
  double cost = 0;
};

/// Everything about a run that follows from the shapes of its inputs.
struct Plan {
  std::vector<Dims> inputs;
  std::vector<Tensor> tensors;  ///< one for each node
  std::vector<Stage> stages;
  Index arena_floats = 0;
  Index thread_floats = 0;
};

/// The sizes, in floats, that decide which steps share a stage.
struct StageLimits {
  Index smallest_streamed = 64 * 1024;  ///< a smaller result stays in the cache as it is
  Index working_set = 640 * 1024;       ///< of a stage's rings, weights and scratch
  Index fewest_bands = 8;               ///< to share between threads
};

/// Throws ShapeError, naming the node, if the inputs do not fit.
Plan make_plan(const Program& program, const std::vector<Dims>& inputs,
               const StageLimits& limits = {});

// The later phases of make_plan().
void form_stages(Plan& plan, const std::vector<NodeId>& outputs, const StageLimits& limits);
void place_tensors(Plan& plan, const std::vector<NodeId>& outputs);

}  // namespace mortar::fast_cpu
