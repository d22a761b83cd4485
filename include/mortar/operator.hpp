#pragma once

// Custom operators. This header is all that an operator library needs; link it with
// mortar::operators. docs/operators.md has the details.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <mortar/detail/kernel_signature.hpp>
#include <mortar/error.hpp>
#include <mortar/node_info.hpp>
#include <mortar/operator_fwd.hpp>

struct OrtApiBase;
struct OrtSessionOptions;
struct OrtStatus;

namespace mortar {

struct OperatorOptions {
  /// The versions of its domain that the operator serves, from 1 to 1000.
  int first_version = 1;
  int last_version = 1000;
  /// ONNX Runtime's name of the provider that runs it, such as "CUDAExecutionProvider". Its tensors
  /// are then in that provider's memory.
  std::string provider = "CPUExecutionProvider";
  /// The positions of inputs that must be in host memory whatever the provider.
  std::vector<std::size_t> host_inputs{};
  /// Gives the outputs' shapes at load, which lets the runtime check and plan the nodes after it.
  /// It may be called several times for a node. An operator with optional inputs cannot have one.
  std::function<void(ShapeInference&)> infer_shapes{};
};

namespace detail {

/// One node's kernel.
struct ErasedKernel {
  std::shared_ptr<const void> object;
  void (*call)(const void* object, KernelContext& context) = nullptr;
};

using KernelMaker = std::function<ErasedKernel(const KernelInfo&)>;

MORTAR_API Operator define_operator(std::string_view name, std::span<const Slot> slots,
                                    const OperatorOptions& options, KernelMaker make_kernel);

/// `make` returns a std::shared_ptr to a Kernel.
template <class Kernel, class Make>
Operator define_typed_operator(std::string_view name, const OperatorOptions& options,
                               const Make& make) {
  if constexpr (check_kernel<Kernel>()) {
    return define_operator(name, SignatureOf<Kernel>::slots, options, [make](const auto& info) {
      return ErasedKernel{make(info), [](const void* kernel, KernelContext& context) {
                            SignatureOf<Kernel>::call(*static_cast<const Kernel*>(kernel), context);
                          }};
    });
  } else {
    return define_operator(name, {}, options, {});  // spares the user a second compile error
  }
}

MORTAR_API OrtStatus* register_library(OrtSessionOptions* options, const OrtApiBase* base,
                                       std::vector<Operator> (*list)()) noexcept;

}  // namespace detail

/// An operator named "domain::Type" from a function or lambda, which all its nodes share. Or, from
/// one that takes a `const KernelInfo&` and returns the kernel for that node.
template <class Function>
Operator make_operator(std::string_view name, Function function,
                       const OperatorOptions& options = {}) {
  const auto kept = std::make_shared<const Function>(std::move(function));
  if constexpr (std::invocable<const Function&, const KernelInfo&>) {
    using Kernel = std::invoke_result_t<const Function&, const KernelInfo&>;
    return detail::define_typed_operator<Kernel>(name, options, [kept](const KernelInfo& info) {
      return std::make_shared<Kernel>((*kept)(info));
    });
  } else {
    return detail::define_typed_operator<Function>(
        name, options, [kept](const KernelInfo&) -> const auto& { return kept; });
  }
}

/// An operator that makes one Kernel for each node, from a `const KernelInfo&` or from nothing.
template <class Kernel>
Operator make_operator(std::string_view name, const OperatorOptions& options = {}) {
  return detail::define_typed_operator<Kernel>(name, options, [](const KernelInfo& info) {
    if constexpr (std::constructible_from<Kernel, const KernelInfo&>) {
      return std::make_shared<Kernel>(info);
    } else {
      static_assert(std::default_initializable<Kernel>,
                    "a kernel's constructor takes a const KernelInfo&, or nothing");
      return std::make_shared<Kernel>();
    }
  });
}

}  // namespace mortar

#if defined(_WIN32)
#define MORTAR_OPERATOR_ENTRY extern "C" __declspec(dllexport)
#else
#define MORTAR_OPERATOR_ENTRY extern "C" __attribute__((visibility("default")))
#endif

/// Defines a library's entry point, from a function that returns a std::vector<mortar::Operator>.
#define MORTAR_EXPORT_OPERATORS(list)                                            \
  MORTAR_OPERATOR_ENTRY OrtStatus* RegisterCustomOps(OrtSessionOptions* options, \
                                                     const OrtApiBase* base) {   \
    return ::mortar::detail::register_library(options, base, list);              \
  }
