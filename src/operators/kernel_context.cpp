#include <mortar/kernel_context.hpp>

#include <algorithm>
#include <atomic>
#include <exception>
#include <set>

#include "operators/kernel_node.hpp"
#include "support/text.hpp"
#include "value/native_type.hpp"

namespace mortar {
using namespace detail;

namespace {

constexpr std::size_t outputs_in_mask = 64;

struct GiveBack {
  OrtAllocator* allocator;
  void operator()(void* block) const { allocator->Free(allocator, block); }
};

std::vector<ElementType> element_types(const std::vector<ValueInfo>& ports) {
  std::vector<ElementType> types(ports.size());
  std::ranges::transform(ports, types.begin(), [](const auto& port) { return port.type.element; });
  return types;
}

}  // namespace

struct detail::KernelStorage {
  /// The runtime's strings may be another standard library's, so kernels work on copies.
  struct Strings {
    std::vector<std::string> items;
    OrtValue* output = nullptr;
  };
#if defined(__MINGW32__)
  std::vector<std::int64_t> sizes;
#endif

  std::vector<Strings> strings;
  std::set<std::size_t> allocated_beyond_mask;
  Released<OrtAllocator> arena{nullptr, nullptr};
  std::vector<std::unique_ptr<void, GiveBack>> scratch;
};

KernelNode::KernelNode(const OperatorApi& runtime, const OperatorDefinition& definition,
                       const KernelInfo& info)
    : api(runtime),
      kernel(definition.make_kernel(info)),
      name(info.node_name()),
      on_host(definition.options.provider == OperatorOptions{}.provider),
      inputs(element_types(info.inputs())),
      outputs(element_types(info.outputs())) {
  for (std::size_t i = 0; i < std::min(outputs.size(), outputs_in_mask); ++i) {
    if (outputs[i] != ElementType::undefined) wanted_outputs |= std::uint64_t{1} << i;
  }
  const auto is_number = [](ElementType type) { return bit_width(type) > 0; };
  is_plain = on_host && api.version >= 24 && outputs.size() <= outputs_in_mask &&
             std::ranges::all_of(inputs, is_number) && std::ranges::all_of(outputs, is_number);
}

OrtStatus* KernelNode::compute(OrtKernelContext* context) const noexcept {
  try {
    KernelContext call(*this, context);
    kernel.call(kernel.object.get(), call);
    if (call.storage_ != nullptr || call.allocated_ != wanted_outputs ||
        outputs.size() > outputs_in_mask) [[unlikely]] {
      call.finish();
    }
    return nullptr;
  } catch (...) {
    return api.current_failure();  // the runtime adds the node's type and name
  }
}

void KernelContext::free_storage() noexcept { delete storage_; }

KernelStorage& KernelContext::storage() {
  if (storage_ == nullptr) storage_ = new KernelStorage;
  return *storage_;
}

std::size_t KernelContext::input_count() const noexcept { return node_.inputs.size(); }
std::size_t KernelContext::output_count() const noexcept { return node_.outputs.size(); }

bool KernelContext::has_input(std::size_t index) const noexcept {
  return index < node_.inputs.size() && node_.inputs[index] != ElementType::undefined;
}

bool KernelContext::has_output(std::size_t index) const noexcept {
  return index < node_.outputs.size() && node_.outputs[index] != ElementType::undefined;
}

RawTensor KernelContext::input(std::size_t index) {
  if (!node_.is_plain) [[unlikely]] {
    return unusual_input(index);
  }
  const OperatorApi& api = node_.api;
  const OrtValue* value = nullptr;
  ONNXTensorElementDataType type{};
  const std::int64_t* sizes = nullptr;
  std::size_t rank = 0;
  void* data = nullptr;
  api.check(api.table.KernelContext_GetInput(context_, index, &value));
  api.check(api.table.GetTensorElementTypeAndShapeDataReference(value, &type, &sizes, &rank));
  api.check(api.table.GetTensorMutableData(const_cast<OrtValue*>(value), &data));
  return {from_native(type), sizes, rank, data};
}

[[gnu::noinline]] RawTensor KernelContext::unusual_input(std::size_t index) {
  const OperatorApi& api = node_.api;
  const auto* value = api.get<const OrtValue*>(api.table.KernelContext_GetInput, context_, index);
  if (value == nullptr) [[unlikely]] {
    fail(ErrorCode::invalid_model, "input ", index, " is omitted, but is not optional");
  }
#if defined(__MINGW32__)
  // MinGW frees a thread's variables before it calls their destructors (GCC bug 80816).
  std::vector<std::int64_t>& sizes = storage().sizes;
#else
  thread_local std::vector<std::int64_t> sizes;
#endif
  RawTensor tensor{api.type_and_sizes(value, sizes), sizes.data(), sizes.size()};
  if (tensor.type == ElementType::string) [[unlikely]] {
    storage().strings.push_back({api.strings_of(value, Shape(sizes).element_count())});
    tensor.data = storage_->strings.back().items.data();
    return tensor;
  }
  api.check(api.table.GetTensorMutableData(const_cast<OrtValue*>(value), &tensor.data));
  if (!node_.on_host) tensor.device = api.device_of(value);
  return tensor;
}

void KernelContext::mark_allocated(std::size_t index) {
  if (!has_output(index)) {
    fail(ErrorCode::invalid_model, "output ", index, " is omitted, but is not optional");
  }
  bool first = false;
  if (index < outputs_in_mask) [[likely]] {
    const std::uint64_t bit = std::uint64_t{1} << index;
    first = (allocated_ & bit) == 0;
    allocated_ |= bit;
  } else {
    first = storage().allocated_beyond_mask.insert(index).second;
  }
  if (!first) fail(ErrorCode::run_failed, "the kernel allocated output ", index, " twice");
}

RawTensor KernelContext::allocate(std::size_t index, ElementType type, const Shape& shape) {
  if (!node_.is_plain || node_.outputs[index] != type || ((allocated_ >> index) & 1) != 0)
      [[unlikely]] {
    return allocate_unusual(index, type, shape);
  }
  allocated_ |= std::uint64_t{1} << index;
  const OperatorApi& api = node_.api;
  OrtValue* value = nullptr;
  void* data = nullptr;
  api.check(
      api.table.KernelContext_GetOutput(context_, index, shape.begin(), shape.rank(), &value));
  api.check(api.table.GetTensorMutableData(value, &data));
  return {type, shape.begin(), shape.rank(), data};
}

[[gnu::noinline]] RawTensor KernelContext::allocate_unusual(std::size_t index, ElementType type,
                                                            const Shape& shape) {
  mark_allocated(index);
  RawTensor tensor{node_.outputs[index], shape.begin(), shape.rank()};
  if (type != tensor.type && type != ElementType::undefined) [[unlikely]] {
    fail(ErrorCode::invalid_model, "the kernel gives ", type, " for output ", index,
         ", but the model wants ", tensor.type);
  }
  const OperatorApi& api = node_.api;
  auto* value = api.get<OrtValue*>(api.table.KernelContext_GetOutput, context_, index,
                                   shape.begin(), shape.rank());
  if (tensor.type == ElementType::string) [[unlikely]] {
    storage().strings.push_back({std::vector<std::string>(shape.element_count()), value});
    tensor.data = storage_->strings.back().items.data();
    return tensor;
  }
  api.check(api.table.GetTensorMutableData(value, &tensor.data));
  if (!node_.on_host) tensor.device = api.device_of(value);
  return tensor;
}

void KernelContext::finish() {
  for (std::size_t i = 0; i < output_count(); ++i) {
    const bool allocated = i < outputs_in_mask ? ((allocated_ >> i) & 1) != 0
                                               : storage().allocated_beyond_mask.contains(i);
    if (has_output(i) && !allocated) {
      fail(ErrorCode::run_failed, "the kernel did not allocate output ", i);
    }
  }
  const OperatorApi& api = node_.api;
  for (const auto& [items, output] : storage().strings) {
    for (std::size_t i = 0; output != nullptr && i < items.size(); ++i) {
      // Unlike FillStringTensor, this keeps NUL bytes.
      std::ranges::copy(items[i], api.get<char*>(api.table.GetResizedStringTensorElementBuffer,
                                                 output, i, items[i].size()));
    }
  }
}

void KernelContext::run_tasks(std::size_t count, void (*call)(const void*, std::size_t),
                              const void* task) const {
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  auto guarded = [&](std::size_t index) noexcept {
    try {
      if (!failed.load(std::memory_order_relaxed)) call(task, index);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  const auto entry = [](void* erased, std::size_t index) {
    (*static_cast<decltype(guarded)*>(erased))(index);
  };
  if (count == 0) return;
  node_.api.check(node_.api.table.KernelContext_ParallelFor(context_, entry, count, 0, &guarded));
  if (failure) std::rethrow_exception(failure);
}

void* KernelContext::allocate_scratch(std::size_t count, std::size_t size) {
  if (count == 0) return nullptr;
  const OperatorApi& api = node_.api;
  KernelStorage& kept = storage();
  if (!kept.arena) {
    const Released<OrtMemoryInfo> memory(
        api.get<OrtMemoryInfo*>(api.table.CreateCpuMemoryInfo, OrtArenaAllocator,
                                OrtMemTypeDefault),
        api.table.ReleaseMemoryInfo);
    kept.arena = {
        api.get<OrtAllocator*>(api.table.KernelContext_GetAllocator, context_, memory.get()),
        api.table.ReleaseAllocator};
  }
  void* block = nullptr;
  if (count <= PTRDIFF_MAX / size) {
    api.take_message(api.table.AllocatorAlloc(kept.arena.get(), count * size, &block));
  }
  if (block == nullptr) {
    fail(ErrorCode::limit_exceeded, "there is not enough scratch memory for ", count, " items of ",
         size, " bytes");
  }
  std::unique_ptr<void, GiveBack> owner(block, {kept.arena.get()});
  return kept.scratch.emplace_back(std::move(owner)).get();
}

void* KernelContext::stream() const {
  return node_.api.get<void*>(node_.api.table.KernelContext_GetGPUComputeStream, context_);
}

void KernelContext::log(LogLevel level, const std::string& text) const {
  const OperatorApi& api = node_.api;
  api.log(api.get<const OrtLogger*>(api.table.KernelContext_GetLogger, context_), level, node_.name,
          text);
}

const OrtApi& KernelContext::native_api() const noexcept { return node_.api.table; }

}  // namespace mortar
