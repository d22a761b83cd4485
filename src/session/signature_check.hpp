#pragma once

#include <string_view>

#include "session/state.hpp"

namespace mortar::detail {

// Inputs are numbered with the overridable initializers after them.
std::size_t input_count(const SessionState& session);
const ValueInfo& input_at(const SessionState& session, std::size_t index);

// These throw with the nearest name if there is no match.
std::size_t find_input(const SessionState& session, std::string_view name);
std::size_t find_output(const SessionState& session, std::string_view name);

/// Throws, with what was expected and what came, unless the argument fits. `role` is "input" or
/// "output".
void check_argument(const SessionState& session, std::string_view role, const ValueInfo& declared,
                    const Input& argument);

/// For the ways to run that choose their outputs otherwise.
void refuse_output_list(const RunOptions& options, std::string_view where);

[[noreturn]] void fail_for_missing_input(const SessionState& session, const ValueInfo& input);

}  // namespace mortar::detail
