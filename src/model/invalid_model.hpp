#pragma once

#include <string>

#include <mortar/error.hpp>

namespace mortar::detail {

/// What `inspect_model` throws for a file that is no sound model. It is exported so that the hub,
/// which knows the file by its address, can catch it.
class MORTAR_API InvalidModel : public Error {
 public:
  InvalidModel(const std::string& subject, const std::string& fault)
      : Error(ErrorCode::invalid_model, subject + fault), fault(fault) {}

  /// The message without its subject: " is empty (0 bytes)".
  std::string fault;
};

}  // namespace mortar::detail
