#pragma once

#include <memory>

namespace mortar {
namespace detail {
struct OperatorAccess;
struct OperatorDefinition;
}  // namespace detail

/// A custom operator, from `make_operator` in operator.hpp. Copies share it, and each session that
/// is given one keeps it alive.
class Operator {
 public:
  Operator(const Operator&) = default;
  Operator& operator=(const Operator&) = default;

 private:
  friend struct detail::OperatorAccess;
  explicit Operator(std::shared_ptr<const detail::OperatorDefinition> definition)
      : definition_(std::move(definition)) {}

  std::shared_ptr<const detail::OperatorDefinition> definition_;
};

}  // namespace mortar
