#pragma once

#include <functional>
#include <vector>

#include "fast_cpu/plan/execute.hpp"
#include "fast_cpu/plan/program.hpp"

namespace mortar::fast_cpu {

/// A dense tensor in a run.
struct Argument {
  Dims dims;
  const void* data = nullptr;
};

/// A part ready to run: the programs of its pieces, each of which hands its results to later ones.
class Relay {
 public:
  /// Gives the memory of one of the part's outputs, which may be an input's.
  using Allocate = std::function<void*(Index position, const Dims& dims)>;
  using Execute = std::function<void(const Plan& plan, std::span<const void* const> inputs,
                                     std::span<void* const> outputs)>;

  /// Throws std::invalid_argument if a node cannot be run. Keeps no pointer to the source.
  Relay(const SourceGraph& part, WeightStore& store);

  /// Of the part's inputs. No node reads one of type `other`, which may not be a tensor.
  std::span<const Type> input_types() const { return input_types_; }
  bool packed_much() const { return packed_bytes_ > most_copied_bytes; }

  void run(std::vector<Argument> inputs, const Allocate& allocate, const Execute& execute) const;

 private:
  /// Tensors are numbered: the part's inputs, and then each leg's outputs.
  struct Leg {
    Program program;
    Dims inputs;
    Dims positions;  ///< of its outputs among the part's, or `unknown`
    Index twin;      ///< the leg whose plans it uses, which may be itself
  };

  struct Held {
    Argument tensor;
    Index bytes = 0;
    Buffer memory;  ///< unless the caller owns it
  };

  std::shared_ptr<const Plan> plan_for(const Leg& leg, const std::vector<Held>& held) const;
  void protect_inputs(Index turn, const Plan& plan, Index output, const Held& written,
                      std::vector<Held>& held) const;

  std::vector<Type> input_types_;
  std::vector<Leg> legs_;
  Dims last_readers_;  ///< by tensor, the leg
  Index packed_bytes_ = 0;
};

}  // namespace mortar::fast_cpu
