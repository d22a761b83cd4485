#pragma once

// The failures that a caller tells apart from others with the same code.

#include <string>

#include <mortar/error.hpp>

namespace mortar::detail {

/// An encrypted PDF was opened without a password. It is exported so that the command can say how
/// to give one.
class MORTAR_API PasswordNeeded : public Error {
 public:
  explicit PasswordNeeded(const std::string& message) : Error(ErrorCode::unsupported, message) {}
};

/// A JPEG's header gives no size, which a PDF around it may do instead.
class JpegWithoutSize : public Error {
 public:
  explicit JpegWithoutSize(const std::string& message) : Error(ErrorCode::invalid_data, message) {}
};

}  // namespace mortar::detail
