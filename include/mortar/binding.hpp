#pragma once

#include <memory>
#include <string_view>

#include <mortar/session.hpp>

namespace mortar {

/// Inputs and outputs that stay bound across runs, so that data can stay on a device. It keeps the
/// session and the bound tensors alive. Calls from several threads take turns.
class MORTAR_API Binding {
 public:
  explicit Binding(const Session& session);
  Binding(Binding&& other) noexcept;
  Binding& operator=(Binding&& other) noexcept;
  ~Binding();

  /// A host tensor may be copied to the device now, so bind it again after changing it.
  void bind_input(std::string_view name, const Value& value);
  /// Each run overwrites `tensor`. It may be the very tensor of an input, if the model is made to
  /// update that in place; `run` refuses any other overlap.
  void bind_output(std::string_view name, const AnyTensor& tensor);
  /// Each run makes a new tensor there, of whatever shape. Throws if the session lacks the device.
  void bind_output(std::string_view name, Device device);
  void clear_inputs();
  void clear_outputs();

  /// Returns the bound outputs, in the order that they were first bound.
  Outputs run(const RunOptions& options = {});

  /// Wait for the device's work on the bound inputs, or outputs.
  void synchronize_inputs();
  void synchronize_outputs();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mortar
