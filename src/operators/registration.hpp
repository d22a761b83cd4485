#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>

#include "operators/api.hpp"
#include "operators/definition.hpp"

namespace mortar::detail {

/// Operators in the form that one runtime takes. The runtime borrows all of it, so this must
/// outlive every session that it was added to.
class OperatorRegistration {
 public:
  OperatorRegistration(const OperatorApi& api, std::span<const Operator> operators);
  OperatorRegistration(const OperatorRegistration&) = delete;
  OperatorRegistration& operator=(const OperatorRegistration&) = delete;

  void add_to(OrtSessionOptions* options) const;

  /// The runtime passes this address to the callbacks, so what they need comes with it.
  struct Entry : OrtCustomOp {
    const OperatorApi* api;
    const OperatorDefinition* definition;
    std::span<const Operator> overloads;
  };

 private:
  OperatorApi api_;
  /// By "domain::Type".
  std::map<std::string, std::vector<Operator>> overloads_;
  std::deque<Entry> entries_;
  std::map<std::string, Released<OrtCustomOpDomain>> domains_;
};

}  // namespace mortar::detail
