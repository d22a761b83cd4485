#pragma once

#include <string>

#include <mortar/node_info.hpp>

namespace mortar::detail {

/// Throws that the attribute is not of the kind that `wanted` holds.
[[noreturn]] void reject_kind(const std::string& name, const AttributeValue& wanted);

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace mortar::detail
