#pragma once

// What a custom operator's kernel is given in each run. All of it is valid for that call only.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

#include <mortar/log.hpp>
#include <mortar/tensor_view.hpp>

struct OrtApi;
struct OrtKernelContext;

namespace mortar {
namespace detail {
struct KernelNode;
struct KernelStorage;
}  // namespace detail

/// The runtime's services. Only `log` may be called from inside `parallel_for`.
class MORTAR_API KernelContext {
 public:
  KernelContext(const KernelContext&) = delete;
  KernelContext& operator=(const KernelContext&) = delete;

  /// Calls `task(index)` for each index below `count` on the session's threads, and waits. The
  /// first exception is thrown again here. Give each task a few microseconds of work or more.
  template <std::invocable<std::size_t> Task>
  void parallel_for(std::size_t count, const Task& task) const {
    const auto call = [](const void* erased, std::size_t index) {
      (*static_cast<const Task*>(erased))(index);
    };
    run_tasks(count, call, &task);
  }

  /// Uninitialised host memory from the session's arena, given back when the kernel returns.
  template <class T>
  std::span<T> scratch(std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 16,
                  "scratch memory is for plain data, aligned to at most 16 bytes");
    return {static_cast<T*>(allocate_scratch(count, sizeof(T))), count};
  }

  /// The provider's compute stream, such as a cudaStream_t. Null on the CPU.
  void* stream() const;

  /// Writes to the run's log.
  void log(LogLevel level, const std::string& text) const;

  const OrtApi& native_api() const noexcept;
  OrtKernelContext* native_handle() const noexcept { return context_; }

 private:
  friend struct detail::KernelNode;
  friend struct detail::KernelArguments;
  friend class AnyKernelOutput;
  template <Element T>
  friend class KernelOutput;

  KernelContext(const detail::KernelNode& node, OrtKernelContext* context)
      : node_(node), context_(context) {}
  ~KernelContext() {
    if (storage_ != nullptr) free_storage();
  }

  std::size_t input_count() const noexcept;
  std::size_t output_count() const noexcept;
  bool has_input(std::size_t index) const noexcept;
  bool has_output(std::size_t index) const noexcept;
  /// Its sizes last until the next input is read.
  detail::RawTensor input(std::size_t index);
  detail::RawTensor unusual_input(std::size_t index);
  detail::RawTensor allocate(std::size_t index, ElementType type, const Shape& shape);
  detail::RawTensor allocate_unusual(std::size_t index, ElementType type, const Shape& shape);
  void mark_allocated(std::size_t index);
  /// Hands over string outputs, and checks that every output was allocated.
  void finish();

  detail::KernelStorage& storage();
  void free_storage() noexcept;
  void run_tasks(std::size_t count, void (*call)(const void*, std::size_t), const void* task) const;
  void* allocate_scratch(std::size_t count, std::size_t size);

  const detail::KernelNode& node_;
  OrtKernelContext* context_;
  /// One bit for each of the first outputs.
  std::uint64_t allocated_ = 0;
  /// Made only by the calls that need the heap.
  detail::KernelStorage* storage_ = nullptr;
};

/// An output. The kernel must allocate it, once.
template <Element T>
class KernelOutput {
 public:
  /// Numbers are not zeroed.
  TensorView<T> allocate(const Shape& shape) const {
    return TensorView<T>(context_->allocate(index_, element_type_of<T>, shape));
  }

 private:
  friend struct detail::KernelArguments;
  KernelOutput(KernelContext& context, std::size_t index) : context_(&context), index_(index) {}

  KernelContext* context_;
  std::size_t index_;
};

/// An output with the element type of the operator's one `AnyView` input.
class AnyKernelOutput {
 public:
  AnyMutableView allocate(const Shape& shape) const {
    const detail::RawTensor tensor = context_->allocate(index_, ElementType::undefined, shape);
    return {tensor.type, shape, tensor.data, tensor.device};
  }

 private:
  friend struct detail::KernelArguments;
  AnyKernelOutput(KernelContext& context, std::size_t index) : context_(&context), index_(index) {}

  KernelContext* context_;
  std::size_t index_;
};

}  // namespace mortar
