#pragma once

#include <functional>
#include <map>
#include <memory>
#include <tuple>
#include <typeindex>

#include "fast_cpu/buffer.hpp"
#include "fast_cpu/graph/source.hpp"
#include "fast_cpu/kernels/kernels.hpp"

namespace mortar::fast_cpu {

/// Constant weights stay where the runtime holds them until they are packed. What the passes fold
/// in is kept beside them.
struct Weights {
  std::shared_ptr<const Constant> constant;
  Index outputs = 0;
  Index inputs = 0;  ///< of one group
  Index groups = 1;
  bool inputs_first = false;  ///< stored as [inputs][outputs], not [outputs][inputs]
  std::vector<float> scales;  ///< one for each output; empty means ones
  std::vector<float> bias;    ///< one for each output

  const float* scales_from(Index output) const {
    return scales.empty() ? nullptr : scales.data() + output;
  }
};

/// A node's weights in the order in which its kernel reads them, for every input shape.
struct PackedWeights {
  Buffer data;
  std::span<const float> following;  ///< most likely the next layer's weights
  /// Of each matrix. There is one for each group, or each row of a transposed convolution's stride.
  Panels panels;
  Index matrix_pitch = 0;
  /// With few channels, all the taps in one row of the window make a single run.
  bool joins_taps = false;
  std::vector<float> zeros;  ///< a run of padding, for all the groups

  const float* matrix(Index index) const { return data.data() + index * matrix_pitch; }
  Index floats() const { return data.size() / Index{sizeof(float)}; }
};

/// Memory for packed weights.
struct Reserved {
  Buffer data;
  const std::byte* end = nullptr;  ///< of what follows it, most likely the next layers' weights
};

/// Takes over the constants of one session, each once, however many nodes and parts use it.
class WeightStore {
 public:
  explicit WeightStore(const Kernels& kernels) : kernels_(kernels) {}

  const Kernels& kernels() const { return kernels_; }
  Index packed_bytes() const { return allocated_; }

  /// A constant that no longer depends on the runtime.
  std::shared_ptr<const Constant> keep(const std::shared_ptr<const Constant>& constant);

  /// One matrix for each group, in which the depth runs over the taps, and within each over the
  /// inputs. `joined` taps make one run.
  std::shared_ptr<const PackedWeights> pack_matrices(const Weights& weights, Index taps = 1,
                                                     Index joined = 1);
  /// As [tap][channel].
  std::shared_ptr<const PackedWeights> pack_depthwise(const Weights& weights, Index taps);
  /// For a transposed convolution whose window is a whole number of strides. Each input pixel
  /// starts a cell of stride x stride outputs, and one row of a cell is an ordinary convolution of
  /// the input, with the pixels of that row as its channels.
  std::shared_ptr<const PackedWeights> pack_cells(const Weights& weights, const Dims& strides);

  Reserved reserve(Index bytes);
  /// Calls `pack` unless these weights have been packed as this type, with these details.
  template <typename Packed, typename Pack>
  std::shared_ptr<const Packed> once(const Weights& weights, Dims details, const Pack& pack) {
    details.insert(details.end(), {weights.groups, weights.inputs, weights.inputs_first ? 1 : 0});
    auto& packed = others_[{weights.constant->name, typeid(Packed), std::move(details)}];
    if (packed == nullptr || weights.constant->name.empty())
      packed = std::make_shared<Packed>(pack());
    return std::static_pointer_cast<const Packed>(packed);
  }

 private:
  enum class Form : std::uint8_t { matrices, depthwise, cells };
  using Key = std::tuple<std::string, Form, Dims, std::vector<float>>;

  std::shared_ptr<const PackedWeights> once(const Weights& weights, Form form, Dims details,
                                            const std::function<PackedWeights(const float*)>& pack);
  PackedWeights allocate(const Panels& panels, Index matrices);
  PackedWeights allocate(Index floats);

  const Kernels& kernels_;
  std::map<std::string, std::shared_ptr<const Constant>> kept_;
  std::map<Key, std::shared_ptr<const PackedWeights>> packed_;
  std::map<std::tuple<std::string, std::type_index, Dims>, std::shared_ptr<const void>> others_;
  Index allocated_ = 0;
  Buffer chunk_;
  Index chunk_used_ = 0;
};

}  // namespace mortar::fast_cpu
