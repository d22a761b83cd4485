#pragma once

#include <set>
#include <string>

#include "fast_cpu/graph/source.hpp"

namespace mortar::fast_cpu {

/// Names the first result of each node that stays in float32 at any precision. Those do whose
/// errors would become whole steps or add up, as in the durations and the pitch of speech, and
/// those that work only on the averages of an image, which is too little work to gain from.
std::set<std::string> find_sensitive(const SourceGraph& source);

}  // namespace mortar::fast_cpu
