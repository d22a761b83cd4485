#pragma once

#include <string>
#include <vector>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/graph/links.hpp"
#include "fast_cpu/graph/partition.hpp"

namespace mortar::fast_cpu {

/// Why to leave a node that the runtime would fuse with one that is left already, or nothing.
/// `reasons` holds those of the nodes before it.
std::string lost_fusion(const SourceGraph& source, const Links& links,
                        const std::vector<std::string>& reasons, Index node);

/// Compares the time that a part would take here with its time in the runtime.
class GainEstimator {
 public:
  /// `importer` has been offered every node.
  GainEstimator(const SourceGraph& source, const Links& links, const Importer& importer);

  /// Whether the node alone loses more time here than cutting its part in two would.
  bool is_much_slower(Index node) const { return is_much_slower_[node]; }

  const std::vector<Work>& work() const { return work_; }

  /// Why the part is not worth taking, or nothing.
  std::string objection_to(const Part& part) const;

 private:
  Guess guess_from_declaration(const SourceValue& value, Guess otherwise) const;
  Graph optimised(const Part& part) const;
  bool runtime_fuses(const Graph& graph, const Node& node) const;

  const SourceGraph& source_;
  const Links& links_;
  std::vector<bool> is_much_slower_;
  std::vector<Work> work_;
  std::vector<Guess> guesses_;  ///< by source value
  double model_time_ = 0;       ///< in the runtime, as far as it can be told
};

}  // namespace mortar::fast_cpu
