#pragma once

// Which values a Loop carries from run to run, and what they are before the first.

#include <span>
#include <vector>

#include <mortar/loop.hpp>

#include "session/state.hpp"

namespace mortar::detail {

/// Both point into the session's signature.
struct Carried {
  const ValueInfo* output;
  const ValueInfo* input;
};

/// The pairs given, or with none those that have the usual names. Throws if there are none at all.
std::vector<Carried> find_carried(const SessionState& session, const KeyValues& pairs);

struct FirstShape {
  Shape shape;
  bool has_length = false;
};

/// The shape in which a carried tensor starts, to suit the named arguments of the first run. Its
/// one axis that they leave open is taken for its length.
FirstShape first_shape(const SessionState& session, const ValueInfo& input,
                       std::span<const Input> arguments, std::int64_t length);

}  // namespace mortar::detail
