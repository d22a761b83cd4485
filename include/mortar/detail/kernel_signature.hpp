#pragma once

// Turns a kernel's parameter list into an operator's signature, and into the code that calls it.

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include <mortar/kernel_context.hpp>

namespace mortar::detail {

enum class Role { input, output, context, invalid };
enum class Arity { one, optional, variadic };

struct Slot {
  Role role = Role::invalid;
  /// `undefined` takes any.
  ElementType type = ElementType::undefined;
  Arity arity = Arity::one;
};

constexpr Slot wrapped(Slot slot, Arity arity) {
  if (slot.role == Role::context || slot.arity != Arity::one) return {};
  return {slot.role, slot.type, arity};
}

template <class Parameter>
inline constexpr Slot slot_of{};
template <class T>
inline constexpr Slot slot_of<TensorView<const T>>{Role::input, element_type_of<T>};
template <>
inline constexpr Slot slot_of<AnyView>{Role::input};
template <class T>
inline constexpr Slot slot_of<KernelOutput<T>>{std::is_const_v<T> ? Role::invalid : Role::output,
                                               element_type_of<T>};
template <>
inline constexpr Slot slot_of<AnyKernelOutput>{Role::output};
template <class T>
inline constexpr Slot slot_of<std::optional<T>> = wrapped(slot_of<T>, Arity::optional);
template <class T>
inline constexpr Slot slot_of<std::vector<T>> = wrapped(slot_of<T>, Arity::variadic);
template <class T>
inline constexpr Slot slot_of<const T> = slot_of<T>;
template <class T>
inline constexpr Slot slot_of<const T&> = slot_of<T>;
template <>
inline constexpr Slot slot_of<KernelContext&>{Role::context};
template <>
inline constexpr Slot slot_of<const KernelContext&>{Role::context};

/// Makes each kind of argument.
struct KernelArguments {
  template <class Parameter>
  static decltype(auto) get(KernelContext& context, std::size_t index) {
    using T = std::remove_cvref_t<Parameter>;
    constexpr Slot slot = slot_of<Parameter>;
    constexpr bool is_input = slot.role == Role::input;
    if constexpr (slot.role == Role::context) {
      return (context);
    } else if constexpr (slot.arity == Arity::optional) {
      const bool present = is_input ? context.has_input(index) : context.has_output(index);
      return present ? T(get<typename T::value_type>(context, index)) : T();
    } else if constexpr (slot.arity == Arity::variadic) {
      const std::size_t end = is_input ? context.input_count() : context.output_count();
      T items;
      items.reserve(end > index ? end - index : 0);
      for (; index < end; ++index) items.push_back(get<typename T::value_type>(context, index));
      return items;
    } else if constexpr (is_input) {
      return T(context.input(index));
    } else {
      return T(context, index);
    }
  }
};

/// A class, so that the compiler's message shows the parameter at fault.
template <class Parameter>
struct CheckedParameter {
  static constexpr bool valid = slot_of<Parameter>.role != Role::invalid;
  static_assert(valid,
                "a kernel's parameter must be an input (TensorView<const T>, AnyView), an output "
                "(KernelOutput<T>, AnyKernelOutput), a std::optional or std::vector of one of "
                "those, or KernelContext&");
};

template <class Result, class... Parameters>
struct Signature {
  static constexpr bool valid = (CheckedParameter<Parameters>::valid && ...);
  static constexpr bool returns_nothing = std::is_void_v<Result>;
  static constexpr std::array<Slot, sizeof...(Parameters)> slots{slot_of<Parameters>...};

  /// How many of the first `end` parameters have that role.
  static constexpr std::size_t count(Role role, std::size_t end = sizeof...(Parameters)) {
    std::size_t found = 0;
    for (std::size_t i = 0; i < end; ++i) found += slots[i].role == role ? 1 : 0;
    return found;
  }

  static constexpr std::size_t count_untyped(Role role) {
    std::size_t found = 0;
    for (const Slot& slot : slots) {
      found += slot.role == role && slot.type == ElementType::undefined ? 1 : 0;
    }
    return found;
  }

  static constexpr bool only_last_is_variadic() {
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const bool is_last = count(slots[i].role, i + 1) == count(slots[i].role);
      if (slots[i].arity == Arity::variadic && !is_last) return false;
    }
    return true;
  }

  template <class Kernel>
  static void call(const Kernel& kernel, KernelContext& context) {
    call(kernel, context, std::index_sequence_for<Parameters...>());
  }

 private:
  template <std::size_t Position>
  static constexpr std::size_t index_at = count(slots[Position].role, Position);

  template <class Kernel, std::size_t... Positions>
  static void call(const Kernel& kernel, KernelContext& context,
                   std::index_sequence<Positions...> /*positions*/) {
    kernel(KernelArguments::get<Parameters>(context, index_at<Positions>)...);
  }
};

template <class Result, class... Parameters>
Signature<Result, Parameters...> signature_of(Result (*)(Parameters...));
template <class Result, class Class, class... Parameters>
Signature<Result, Parameters...> signature_of_member(Result (Class::*)(Parameters...) const);
template <class Kernel>
auto signature_of(const Kernel&) -> decltype(signature_of_member(&Kernel::operator()));

template <class Kernel>
concept HasSignature = requires(const Kernel& kernel) { signature_of(kernel); };

template <class Kernel>
using SignatureOf = decltype(signature_of(std::declval<const Kernel&>()));

/// Says what is wrong with a kernel, and nothing more.
template <class Kernel>
constexpr bool check_kernel() {
  static_assert(HasSignature<Kernel>,
                "a kernel needs one const operator() whose parameters are not auto; it cannot be "
                "mutable, since several runs may call it at once");
  if constexpr (HasSignature<Kernel>) {
    using Found = SignatureOf<Kernel>;
    if constexpr (Found::valid) {
      static_assert(Found::returns_nothing,
                    "a kernel returns void; it allocates its results through KernelOutput<T>");
      static_assert(Found::count(Role::output) > 0, "a kernel needs a KernelOutput<T> parameter");
      static_assert(Found::only_last_is_variadic(),
                    "only a kernel's last input and last output may be a std::vector");
      constexpr std::size_t untyped = Found::count_untyped(Role::output);
      static_assert(untyped == 0 || (untyped == 1 && Found::count_untyped(Role::input) == 1),
                    "a kernel may have one AnyKernelOutput, and then needs exactly one AnyView");
      return true;
    }
  }
  return false;
}

}  // namespace mortar::detail
