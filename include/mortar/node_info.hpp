#pragma once

// What a custom operator can learn of its node when a model is loaded.

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <mortar/log.hpp>
#include <mortar/signature.hpp>

struct OrtApi;
struct OrtKernelInfo;

namespace mortar {
namespace detail {
struct OperatorAccess;
struct OperatorApi;

using AttributeValue = std::variant<std::int64_t, float, std::string, std::vector<std::int64_t>,
                                    std::vector<float>, std::vector<std::string>, AnyTensor>;
}  // namespace detail

/// A node's attributes. T is a number type, bool, std::string, AnyTensor, or a std::vector of
/// numbers or strings. An attribute of another kind, or a number that T cannot hold, is an error.
class MORTAR_API NodeAttributes {
 public:
  /// Throws if the node lacks it.
  template <class T>
  T attribute(const std::string& name) const {
    std::optional<T> value = find_attribute<T>(name);
    if (!value) reject_missing(name);
    return *std::move(value);
  }

  template <class T>
  T attribute(const std::string& name, const T& otherwise) const {
    return find_attribute<T>(name).value_or(otherwise);
  }
  std::string attribute(const std::string& name, const char* otherwise) const {
    return attribute<std::string>(name, otherwise);
  }

  template <class T>
  std::optional<T> find_attribute(const std::string& name) const {
    detail::AttributeValue value(stored<T>());
    if (!read(name, value)) return std::nullopt;
    return convert<T>(name, std::get<decltype(stored<T>())>(value));
  }

 protected:
  NodeAttributes() = default;
  NodeAttributes(const NodeAttributes&) = delete;
  NodeAttributes& operator=(const NodeAttributes&) = delete;
  ~NodeAttributes() = default;

 private:
  friend class ShapeInference;

  /// Fills `value` with an attribute of the kind that it holds. False if the node lacks it.
  virtual bool read(const std::string& name, detail::AttributeValue& value) const = 0;
  [[noreturn]] static void reject_missing(const std::string& name);
  [[noreturn]] static void reject_range(const std::string& name, std::int64_t value);

  /// An empty value of the type that ONNX keeps a T in.
  template <class T>
  static auto stored() {
    if constexpr (std::integral<T>) {
      return std::int64_t{};
    } else if constexpr (std::floating_point<T>) {
      return float{};
    } else if constexpr (std::same_as<T, std::string> || std::same_as<T, AnyTensor>) {
      return T{};
    } else {
      static_assert(
          requires { requires std::same_as<T, std::vector<typename T::value_type>>; },
          "an attribute is a number, a std::string, an AnyTensor or a std::vector");
      return std::vector<decltype(stored<typename T::value_type>())>{};
    }
  }

  template <class T, class Stored>
  static T convert(const std::string& name, const Stored& value) {
    if constexpr (std::same_as<T, Stored> || std::floating_point<T>) {
      return value;
    } else if constexpr (std::integral<T>) {
      const auto narrowed = static_cast<T>(value);
      const bool lost_sign = std::is_unsigned_v<T> && value < 0;
      if (lost_sign || static_cast<std::int64_t>(narrowed) != value) reject_range(name, value);
      return narrowed;
    } else {
      T items;
      items.reserve(value.size());
      for (const auto& item : value) items.push_back(convert<typename T::value_type>(name, item));
      return items;
    }
  }
};

/// Given to a kernel's constructor, and valid only during that call.
class MORTAR_API KernelInfo final : public NodeAttributes {
 public:
  std::string node_name() const;
  /// An omitted one has an empty name. The runtime does not tell a scalar from a tensor of unknown
  /// rank here, so neither has a shape.
  std::vector<ValueInfo> inputs() const;
  std::vector<ValueInfo> outputs() const;
  /// A copy of the input, if it is the same in every run.
  std::optional<AnyTensor> constant_input(std::size_t index) const;

  /// Writes to the session's log.
  void log(LogLevel level, const std::string& text) const;

  const OrtApi& native_api() const noexcept;
  const OrtKernelInfo* native_handle() const noexcept { return info_; }

 private:
  friend struct detail::OperatorAccess;
  KernelInfo(const detail::OperatorApi& api, const OrtKernelInfo* info) : api_(api), info_(info) {}

  bool read(const std::string& name, detail::AttributeValue& value) const override;

  const detail::OperatorApi& api_;
  const OrtKernelInfo* info_;
};

/// Given to `OperatorOptions::infer_shapes`. Asking for what the runtime cannot tell at this stage
/// (a tensor attribute, or the shape of a scalar or of an input of unknown rank) ends the inference
/// without an error, by an exception that must be let through.
class MORTAR_API ShapeInference final : public NodeAttributes {
 public:
  std::size_t input_count() const noexcept { return inputs_.size(); }
  const std::vector<Dimension>& input(std::size_t index) const;
  /// It has no effect on an output that a node may leave off the end of its list.
  void set_output(std::size_t index, std::vector<Dimension> shape) {
    outputs_[index] = std::move(shape);
  }

 private:
  friend struct detail::OperatorAccess;
  ShapeInference(const NodeAttributes& node, std::vector<ValueInfo> inputs)
      : node_(node), inputs_(std::move(inputs)) {}

  bool read(const std::string& name, detail::AttributeValue& value) const override {
    return node_.read(name, value);
  }

  const NodeAttributes& node_;
  std::vector<ValueInfo> inputs_;
  std::map<std::size_t, std::vector<Dimension>> outputs_;
};

}  // namespace mortar
