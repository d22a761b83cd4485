#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mortar::detail {

std::string lower_case(std::string_view text);

/// The end of a message about an unknown name: the nearest of `known` if one is close, and
/// otherwise the list, introduced as `what` ("the inputs").
std::string suggest(std::string_view name, const std::vector<std::string>& known,
                    std::string_view what);

}  // namespace mortar::detail
