#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "fast_cpu/listener.hpp"
#include "fast_cpu/plugin/settings.hpp"

namespace mortar::fast_cpu {

/// What became of a session's nodes, for the thread's Listener and the log. It does no work if
/// neither wants it.
///
/// The runtime offers a graph again whenever it has expanded functions, and compiles only some of
/// what is claimed. So the parts are those compiled, and the nodes left are the last offer's.
class Account {
 public:
  Account(Runtime runtime, Log log, const Settings& settings);

  void offered(const OrtGraph* graph, const Partition& partition);
  void compiled(const OrtGraph* const* parts, std::size_t count);

 private:
  using Counts = std::map<std::string, std::size_t>;  ///< by operator

  void count_left(const OrtNode* node, const std::string& reason, bool in_body);
  std::string operator_of(const OrtNode* node) const;
  std::size_t identity_of(const OrtNode* node) const;
  PrecisionTally tally_precision() const;
  void tell() const;

  Runtime ort_;
  Log log_;
  const Settings& settings_;
  std::unordered_map<std::size_t, Work> work_;  ///< by the identity of the node
  std::vector<Counts> parts_;
  /// By reason, and whether the nodes were on offer.
  std::map<std::pair<std::string, bool>, Counts> left_;
  /// A later offer shows only that a node has gone to another provider since.
  std::unordered_map<std::size_t, const std::string*> earlier_reasons_;
  std::set<std::string> reason_texts_;
};

}  // namespace mortar::fast_cpu
