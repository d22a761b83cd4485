#include <array>
#include <cstring>

#include "operators/api.hpp"
#include "operators/attributes.hpp"
#include "support/text.hpp"

namespace mortar {
using namespace detail;
namespace {

using ReadStrings = OrtStatus*(ORT_API_CALL*)(const OrtKernelInfo*, const char*, OrtAllocator*,
                                              char***, std::size_t*);

/// KernelInfoGetAttributeArray_string, which the 1.24 headers lack. It is version 25's third entry.
ReadStrings string_list_reader(const OrtApi& table) {
  constexpr std::size_t last_of_24 = offsetof(OrtApi, GetTensorElementTypeAndShapeDataReference);
  ReadStrings function = nullptr;
  std::memcpy(static_cast<void*>(&function),
              reinterpret_cast<const std::byte*>(&table) + last_of_24 + 3 * sizeof(function),
              sizeof(function));
  return function;
}

OrtAllocator* default_allocator(const OperatorApi& api) {
  return api.get<OrtAllocator*>(api.table.GetAllocatorWithDefaultOptions);
}

std::vector<std::string> read_strings(const OperatorApi& api, const OrtKernelInfo* info,
                                      const char* name) {
  if (api.version < 25) {
    fail(ErrorCode::unsupported, "attribute \"", name,
         "\" is a list of strings, which needs ONNX Runtime 1.25; this is 1.", api.version);
  }
  OrtAllocator* allocator = default_allocator(api);
  char** items = nullptr;
  const auto count =
      api.get<std::size_t>(string_list_reader(api.table), info, name, allocator, &items);
  std::vector<std::string> strings(items, items + count);
  for (char* item : std::span(items, count)) allocator->Free(allocator, item);
  if (items != nullptr) allocator->Free(allocator, static_cast<void*>(items));
  return strings;
}

/// Older runtimes read an attribute of any other kind as an empty list.
bool holds_something(const OperatorApi& api, const OrtKernelInfo* info, const char* name) {
  const OrtApi& table = api.table;
  const auto works = [&](OrtStatus* status) { return api.take_message(status).empty(); };
  float number = 0;
  std::int64_t integer = 0;
  std::size_t length = 0;
  return works(table.KernelInfoGetAttribute_float(info, name, &number)) ||
         works(table.KernelInfoGetAttribute_int64(info, name, &integer)) ||
         works(table.KernelInfoGetAttribute_string(info, name, nullptr, &length)) ||
         (works(table.KernelInfoGetAttributeArray_float(info, name, nullptr, &length)) && length) ||
         (works(table.KernelInfoGetAttributeArray_int64(info, name, nullptr, &length)) && length);
}

template <class Count, class Name, class Type>
std::vector<ValueInfo> read_ports(const OperatorApi& api, const OrtKernelInfo* info, Count count,
                                  Name name, Type type) {
  std::vector<ValueInfo> ports(api.get<std::size_t>(count, info));
  for (std::size_t i = 0; i < ports.size(); ++i) {
    ports[i].name = api.get_text(name, info, i);
    if (ports[i].name.empty()) continue;
    const Released<OrtTypeInfo> whole(api.get<OrtTypeInfo*>(type, info, i),
                                      api.table.ReleaseTypeInfo);
    const auto* tensor =
        api.get<const OrtTensorTypeAndShapeInfo*>(api.table.CastTypeInfoToTensorInfo, whole.get());
    if (tensor != nullptr) ports[i].type = api.declared_type(tensor);
  }
  return ports;
}

}  // namespace

void detail::reject_kind(const std::string& name, const AttributeValue& wanted) {
  constexpr std::array<std::string_view, std::variant_size_v<AttributeValue>> kinds{
      "an integer",       "a float",           "a string", "a list of integers",
      "a list of floats", "a list of strings", "a tensor"};
  fail(ErrorCode::invalid_model, "attribute \"", name, "\" must be ", kinds[wanted.index()]);
}

void NodeAttributes::reject_missing(const std::string& name) {
  fail(ErrorCode::invalid_model, "the required attribute \"", name, "\" is missing");
}

void NodeAttributes::reject_range(const std::string& name, std::int64_t value) {
  fail(ErrorCode::invalid_model, "attribute \"", name, "\" is out of range: ", value);
}

bool KernelInfo::read(const std::string& name, AttributeValue& value) const {
  const OrtApi& table = api_.table;
  const char* key = name.c_str();
  // Only the message tells a missing attribute from one of another kind.
  float probe = 0;
  const std::string problem =
      api_.take_message(table.KernelInfoGetAttribute_float(info_, key, &probe));
  if (problem.find("No attribute with") != std::string::npos) return false;

  const auto read_list = [&]<class List>(List& list, auto function) {
    list = api_.get_sized<List>(function, info_, key);
    if (list.empty() && holds_something(api_, info_, key)) reject_kind(name, value);
  };
  const Overloaded reader{
      [&](std::int64_t& out) { api_.check(table.KernelInfoGetAttribute_int64(info_, key, &out)); },
      [&](float& out) { api_.check(table.KernelInfoGetAttribute_float(info_, key, &out)); },
      [&](std::string& out) {
        out = api_.get_text(table.KernelInfoGetAttribute_string, info_, key);
      },
      [&](std::vector<std::int64_t>& out) {
        read_list(out, table.KernelInfoGetAttributeArray_int64);
      },
      [&](std::vector<float>& out) { read_list(out, table.KernelInfoGetAttributeArray_float); },
      [&](std::vector<std::string>& out) {
        out = read_strings(api_, info_, key);
        if (out.empty() && holds_something(api_, info_, key)) reject_kind(name, value);
      },
      [&](AnyTensor& out) {
        const Released<OrtValue> tensor(api_.get<OrtValue*>(table.KernelInfoGetAttribute_tensor,
                                                            info_, key, default_allocator(api_)),
                                        table.ReleaseValue);
        out = api_.copy_of(tensor.get());
      }};
  try {
    std::visit(reader, value);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::internal) throw;
    reject_kind(name, value);
  }
  return true;
}

std::string KernelInfo::node_name() const {
  return api_.get_text(api_.table.KernelInfo_GetNodeName, info_);
}

std::vector<ValueInfo> KernelInfo::inputs() const {
  const OrtApi& table = api_.table;
  return read_ports(api_, info_, table.KernelInfo_GetInputCount, table.KernelInfo_GetInputName,
                    table.KernelInfo_GetInputTypeInfo);
}

std::vector<ValueInfo> KernelInfo::outputs() const {
  const OrtApi& table = api_.table;
  return read_ports(api_, info_, table.KernelInfo_GetOutputCount, table.KernelInfo_GetOutputName,
                    table.KernelInfo_GetOutputTypeInfo);
}

std::optional<AnyTensor> KernelInfo::constant_input(std::size_t index) const {
  if (index >= api_.get<std::size_t>(api_.table.KernelInfo_GetInputCount, info_)) return {};
  int is_constant = 0;
  const auto* value = api_.get<const OrtValue*>(api_.table.KernelInfoGetConstantInput_tensor, info_,
                                                index, &is_constant);
  if (is_constant == 0) return {};
  return api_.copy_of(value);
}

void KernelInfo::log(LogLevel level, const std::string& text) const {
  api_.log(api_.get<const OrtLogger*>(api_.table.KernelInfo_GetLogger, info_), level, node_name(),
           text);
}

const OrtApi& KernelInfo::native_api() const noexcept { return api_.table; }

}  // namespace mortar
