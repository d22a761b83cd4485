#pragma once

#include <onnxruntime_c_api.h>

#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "fast_cpu/dims.hpp"
#include "fast_cpu/listener.hpp"
#include "fast_cpu/types.hpp"

namespace mortar::fast_cpu {

/// The first version that loads such providers. Nothing newer is called.
constexpr std::uint32_t api_version = 23;

/// The runtime that loaded the provider. Two may be loaded at once, so none is global.
class Runtime {
 public:
  explicit Runtime(const OrtApi& api) : api_(&api) {}

  const OrtApi* operator->() const { return api_; }

  void check(OrtStatus* status) const {
    if (status == nullptr) return;
    const std::string message = api_->GetErrorMessage(status);
    api_->ReleaseStatus(status);
    throw std::runtime_error(message);
  }

  /// Calls a function whose last parameter receives its result.
  template <typename Result, typename Getter, typename... Arguments>
  Result get(Getter getter, Arguments... arguments) const {
    Result result{};
    check(getter(arguments..., &result));
    return result;
  }

  /// Calls a pair of functions that count and fill an array.
  template <typename Item, typename Count, typename Fill, typename Owner>
  std::vector<const Item*> list(Count count, Fill fill, const Owner* owner) const {
    std::vector<const Item*> items(get<std::size_t>(count, owner));
    if (!items.empty()) check(fill(owner, items.data(), items.size()));
    return items;
  }

  std::vector<const OrtNode*> nodes_of(const OrtGraph* graph) const {
    return list<OrtNode>(api_->Graph_GetNumNodes, api_->Graph_GetNodes, graph);
  }

  std::pair<Type, Dims> describe(const OrtTensorTypeAndShapeInfo* info) const {
    Dims dims(get<std::size_t>(api_->GetDimensionsCount, info));
    check(api_->GetDimensions(info, dims.data(), dims.size()));
    return {type_from_onnx(get<ONNXTensorElementDataType>(api_->GetTensorElementType, info)),
            std::move(dims)};
  }

  std::pair<Type, Dims> describe(const OrtValue* tensor) const {
    const auto release = [&](OrtTensorTypeAndShapeInfo* info) {
      api_->ReleaseTensorTypeAndShapeInfo(info);
    };
    const std::unique_ptr<OrtTensorTypeAndShapeInfo, decltype(release)> info(
        get<OrtTensorTypeAndShapeInfo*>(api_->GetTensorTypeAndShape, tensor), release);
    return describe(info.get());
  }

  /// Runs the body of a callback, from which no exception may escape.
  template <typename Body>
  OrtStatus* guard(const Body& body) const noexcept {
    try {
      body();
      return nullptr;
    } catch (const std::bad_alloc&) {
      return api_->CreateStatus(ORT_FAIL, "MortarFastCpu: out of memory");
    } catch (const std::invalid_argument& error) {
      return status(ORT_INVALID_ARGUMENT, error);
    } catch (const std::exception& error) {
      return status(ORT_FAIL, error);
    }
  }

 private:
  OrtStatus* status(OrtErrorCode code, const std::exception& error) const {
    return api_->CreateStatus(code, (std::string(provider_name) + ": " + error.what()).c_str());
  }

  const OrtApi* api_;
};

/// The session's log.
class Log {
 public:
  Log(Runtime runtime, const OrtLogger* logger) : runtime_(runtime), logger_(logger) {}

  bool shows(OrtLoggingLevel level) const {
    return runtime_.get<OrtLoggingLevel>(runtime_->Logger_GetLoggingSeverityLevel, logger_) <=
           level;
  }

  void write(OrtLoggingLevel level, const std::string& message) const {
    runtime_.check(runtime_->Logger_LogMessage(logger_, level, message.c_str(),
                                               ORT_TSTR("fast-cpu"), 0, provider_name));
  }

 private:
  Runtime runtime_;
  const OrtLogger* logger_;
};

}  // namespace mortar::fast_cpu
