#pragma once

#include <onnxruntime_c_api.h>

#include <memory>
#include <string>
#include <vector>

#include <mortar/log.hpp>
#include <mortar/signature.hpp>

namespace mortar::detail {

/// The version that added string-list attributes, the newest call that operators make.
constexpr int newest_operator_api = 25;

template <class T>
using Released = std::unique_ptr<T, void(ORT_API_CALL*)(T*)>;

/// One runtime's function table. Operator libraries have no Environment, so this stands in for it.
struct OperatorApi {
  const OrtApi& table;
  int version;

  void check(OrtStatus* status) const {
    if (status != nullptr) [[unlikely]] {
      reject(status);
    }
  }
  [[noreturn]] void reject(OrtStatus* status) const;
  /// Releases the status. Empty if it is null.
  std::string take_message(OrtStatus* status) const;
  /// The exception being handled, as a status.
  OrtStatus* current_failure(std::string_view prefix = {}) const noexcept;

  /// Calls a function whose last parameter receives the result.
  template <class Result, class Function, class... Arguments>
  Result get(Function function, Arguments... arguments) const {
    Result result{};
    check(function(arguments..., &result));
    return result;
  }

  /// Calls a function that ends in a buffer and its length, first for the length.
  template <class Buffer, class Function, class... Arguments>
  Buffer get_sized(Function function, Arguments... arguments) const {
    std::size_t length = get<std::size_t>(function, arguments..., nullptr);
    Buffer buffer(length, {});
    if (length > 0) check(function(arguments..., buffer.data(), &length));
    return buffer;
  }

  template <class Function, class... Arguments>
  std::string get_text(Function function, Arguments... arguments) const {
    auto text = get_sized<std::string>(function, arguments...);
    if (!text.empty()) text.pop_back();  // the terminator
    return text;
  }

  /// A rank of zero may mean an unknown one, so it gives no shape.
  ValueType declared_type(const OrtTensorTypeAndShapeInfo* info) const;
  /// Fills `sizes`.
  ElementType type_and_sizes(const OrtValue* value, std::vector<std::int64_t>& sizes) const;
  Device device_of(const OrtValue* value) const;
  std::vector<std::string> strings_of(const OrtValue* value, std::size_t count) const;
  AnyTensor copy_of(const OrtValue* value) const;

  void log(const OrtLogger* logger, LogLevel level, const std::string& node,
           const std::string& text) const;
};

}  // namespace mortar::detail
