#pragma once

// A static quantised model writes each operator between DequantizeLinear and QuantizeLinear. The
// runtime runs such a unit on bytes only if it is left all of it.

#include <string>
#include <vector>

#include "fast_cpu/graph/links.hpp"

namespace mortar::fast_cpu {

/// Why to leave a quantised node that the importer might take, or nothing.
std::string why_not_quantised(const SourceGraph& source, const Links& links, Index node);

/// Leaves the rest of each unit whose operator is left.
void keep_quantised_units_whole(const SourceGraph& source, const Links& links,
                                std::vector<std::string>& reasons);

}  // namespace mortar::fast_cpu
