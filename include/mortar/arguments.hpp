#pragma once

// The parameter types of a run. They refer to their arguments, so they are for passing, not for
// keeping; NamedValues is the list that owns.

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include <mortar/value.hpp>

namespace mortar {

/// One input: `tensor` by position, or `{"name", tensor}`.
struct Input {
  Input(const TensorBase& argument MORTAR_LIFETIMEBOUND) : tensor(&argument) {}
  Input(const Value& argument MORTAR_LIFETIMEBOUND) : value(&argument) {}
  Input(std::string_view input MORTAR_LIFETIMEBOUND,
        const TensorBase& argument MORTAR_LIFETIMEBOUND)
      : name(input), tensor(&argument) {}
  Input(std::string_view input MORTAR_LIFETIMEBOUND, const Value& argument MORTAR_LIFETIMEBOUND)
      : name(input), value(&argument) {}

  std::string_view name;
  const TensorBase* tensor = nullptr;
  const Value* value = nullptr;
};

/// A writable tensor of the right type and shape for an output, by position or with its name.
struct OutputBuffer {
  OutputBuffer(AnyTensor& buffer MORTAR_LIFETIMEBOUND) : tensor(&buffer) {}
  OutputBuffer(const AnyMutableView& buffer MORTAR_LIFETIMEBOUND) : tensor(&buffer) {}
  template <Element T>
    requires(!std::is_const_v<T>)
  OutputBuffer(const TensorView<T>& buffer MORTAR_LIFETIMEBOUND) : tensor(&buffer) {}
  template <class Buffer>
    requires std::convertible_to<Buffer, AnyMutableView>
  OutputBuffer(std::string_view output MORTAR_LIFETIMEBOUND, Buffer&& buffer MORTAR_LIFETIMEBOUND)
      : name(output), tensor(&buffer) {}

  std::string_view name;
  const TensorBase* tensor;
};

/// A braced list, vector or span.
template <class T>
class ArgumentList {
 public:
  ArgumentList() = default;
  ArgumentList(std::initializer_list<T> items MORTAR_LIFETIMEBOUND) : items_(items) {}
  ArgumentList(std::span<const T> items MORTAR_LIFETIMEBOUND) : items_(items) {}
  ArgumentList(const std::vector<T>& items MORTAR_LIFETIMEBOUND) : items_(items) {}
  /// So that a named list, whose arguments are gone by then, cannot be passed to a run. A wrapper
  /// takes the list by value and passes it on with std::move.
  ArgumentList(const ArgumentList&) = delete;
  ArgumentList(ArgumentList&&) noexcept = default;

  std::span<const T> items() const noexcept { return items_; }

 private:
  std::span<const T> items_;
};

using OutputBuffers = ArgumentList<OutputBuffer>;

/// Inputs by position first, then by name.
class Inputs : public ArgumentList<Input> {
 public:
  using ArgumentList::ArgumentList;
  Inputs(const NamedValues& values MORTAR_LIFETIMEBOUND) : named_(&values) {}

  /// Null unless this was made from NamedValues.
  const NamedValues* named() const noexcept { return named_; }

 private:
  const NamedValues* named_ = nullptr;
};

}  // namespace mortar
