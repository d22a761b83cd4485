#pragma once

#include <array>
#include <string_view>

namespace mortar::detail {

/// The values of fast-cpu's option `precision`, in the order of `mortar::Precision`.
constexpr std::array<std::string_view, 3> precision_names{"exact", "bf16", "int8"};

}  // namespace mortar::detail
