#pragma once

#include <vector>

#include "session/state.hpp"

namespace mortar::detail {

/// The argument arrays of a run. Between runs it remembers the runtime's wrapper of each tensor,
/// so that the same buffer again needs no check and no allocation. One thread at a time.
class Call {
 public:
  explicit Call(SessionState& session);

  /// Forgets the last run's arguments, and frees those that were copies.
  void reset() noexcept;

  // Indices are those of signature_check.hpp.
  void add_input(std::size_t index, const Input& argument);
  void add_output(std::size_t index);
  void add_output(std::size_t index, const TensorBase& buffer);

  /// Whether every argument added is used in place, so that `run` can be repeated with no reset.
  bool is_repeatable() const noexcept { return copies_.empty() && !runtime_allocates_; }
  bool has_input(std::size_t index, const TensorBase& tensor) const noexcept {
    return inputs_[index].wraps(tensor);
  }
  bool has_output(std::size_t index, const TensorBase& buffer) const noexcept {
    return outputs_[index].wraps(buffer);
  }

  /// Null `options` are the defaults.
  void run(const RunOptions* options);
  /// After a run to which no buffers were given.
  Outputs take_outputs();

 private:
  struct Slot {
    explicit Slot(const ValueInfo& info) : declared(&info) {}
    bool wraps(const TensorBase& tensor) const noexcept {
      return tensor.raw_data() == wrapped.raw_data() && wrapper != nullptr &&
             tensor.type() == wrapped.type() && tensor.device() == wrapped.device() &&
             tensor.shape() == wrapped.shape();
    }

    const ValueInfo* declared;
    /// Between runs its memory may be gone, so it is then only compared.
    AnyView wrapped{ElementType::undefined, {0}, nullptr};
    Owned<OrtValue> wrapper;
    /// The run in which it was last given.
    std::uint64_t given_in = 0;
  };

  void mark_given(Slot& slot, const char* role);
  void wrap(Slot& slot, const char* role, const TensorBase& tensor);
  OrtValue* convert(const Slot& slot, const Input& argument);
  void refuse_overlap(const Slot& output, const TensorBase& buffer) const;
  const Slot* input_passed_through_to(const Slot& output) const;
  void run_captured(const RunOptions* options);
  void fill_passed_through_buffers();
  void fill_buffers_by_copying();
  void copy_into_buffer(const Slot& output, const TensorBase& result) const;
  [[noreturn]] void fail_for_missing() const;
  std::string describe_inputs() const;

  SessionState& session_;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  std::size_t required_inputs_ = 0;
  /// Whether some output of the model is one of its inputs.
  bool passes_through_ = false;
  /// Whether the runtime's wrapper of a tensor is a copy, which can neither be kept nor filled.
  bool runtime_copies_;

  std::uint64_t run_number_ = 1;
  std::size_t required_given_ = 0;
  bool runtime_allocates_ = false;
  bool copies_into_buffers_ = false;
  std::vector<const char*> input_names_;
  std::vector<const OrtValue*> input_values_;
  std::vector<const Slot*> output_slots_;
  std::vector<const char*> output_names_;
  std::vector<OrtValue*> output_values_;
  std::vector<Owned<OrtValue>> copies_;
  /// Of a run as a captured graph, until they are taken.
  Outputs captured_outputs_;
};

/// Resets a call when a run ends, however it ends.
class CallScope {
 public:
  explicit CallScope(Call& call) : call_(call) {}
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() { call_.reset(); }

 private:
  Call& call_;
};

/// The runtime's form of a checked value that is not an empty optional.
Owned<OrtValue> to_native_input(const SessionState& session, const ValueType& declared,
                                const Value& value);

}  // namespace mortar::detail
