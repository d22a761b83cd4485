#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "fast_cpu/buffer.hpp"
#include "fast_cpu/kernels/kernels.hpp"
#include "fast_cpu/plan/plan.hpp"

namespace mortar::fast_cpu {

/// What operators build a plan with.
class Planner {
 public:
  Planner(Plan& plan, const Kernels& kernels) : plan_(plan), kernels_(kernels) {}

  const Kernels& kernels() const { return kernels_; }
  /// Names the node that the next steps belong to, in a string that outlives the plan, and says
  /// whether a later node needs the contents of its results.
  void begin(const std::string& name, bool decides_shapes = false) {
    name_ = &name;
    decides_shapes_ = decides_shapes;
  }

  Tensor input(Type type, const Dims& dims, Index position);

  Tensor known(Type type, const Dims& dims, Bytes contents);
  Tensor known_integers(const Dims& values);
  Tensor known_number(float value);

  /// Returns the step's result, which is dense. If every input is known, the step runs here and now
  /// and never again, as long as the plan's share of memory lasts.
  Tensor add(std::unique_ptr<Step> step, const Tensors& inputs);
  template <typename Kind, typename... Arguments>
  Tensor add(const Tensors& inputs, Arguments&&... arguments) {
    return add(std::make_unique<Kind>(std::forward<Arguments>(arguments)...), inputs);
  }

  /// The tensor in row-major order, copied if need be, but only once however many nodes ask.
  Tensor dense(const Tensor& tensor);
  Tensor reshaped(const Tensor& tensor, const Dims& dims);
  /// What the tensor's storage is a dense() copy of, if that repeats elements. Otherwise null.
  const Tensor* repeated_in(const Tensor& tensor) const;

  bool is_known(const Tensor& tensor) const;
  /// The contents of an input for which the operator needs() them.
  Dims integers(const Tensor& tensor);
  std::vector<float> floats(const Tensor& tensor);
  /// The value of a known float tensor that holds or repeats a single one.
  std::optional<float> number(const Tensor& tensor) const;

  /// The step that makes the tensor, if that is all of its result and nothing else reads it. The
  /// caller may have the step take on more work.
  Step* sole_producer(const Tensor& tensor) const;
  /// After the sole producer has agreed to read `extra` too. Returns the tensor's new self.
  Tensor extend(Tensor tensor, const Tensor& extra);
  /// After the sole producer has agreed to make another type.
  Tensor retyped(Tensor tensor, Type type);

 private:
  Tensor store(Storage storage, Type type, const Dims& dims);
  Reading reading_of(const Tensor& tensor) const;
  Bytes run_now(const Step& step, const Tensors& inputs) const;
  const std::byte* contents_of(const Tensor& tensor) const;

  Plan& plan_;
  const Kernels& kernels_;
  const std::string* name_ = nullptr;
  bool decides_shapes_ = false;
  Index computed_bytes_ = 0;
  std::map<std::tuple<Index, Index, Dims, Dims>, Tensor> copies_;
  std::map<Index, Tensor> repeated_;  ///< by the copy's storage
};

}  // namespace mortar::fast_cpu
