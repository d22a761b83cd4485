#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include <mortar/export.hpp>

namespace mortar {

/// Why an operation failed. Later releases may add codes.
enum class ErrorCode {
  invalid_argument,   ///< A wrong name, type, shape or option.
  not_found,          ///< A file, model or hub entry does not exist.
  invalid_model,      ///< The model is damaged, or the runtime rejects it.
  invalid_data,       ///< A tensor file, image or dictionary is damaged.
  limit_exceeded,     ///< Input is larger than a documented limit.
  unsupported,        ///< The runtime or this build lacks the feature.
  runtime_not_found,  ///< No usable runtime could be loaded.
  provider_failed,    ///< An execution provider could not be used.
  run_failed,         ///< The model failed while it ran.
  cancelled,          ///< A stop was requested.
  timed_out,          ///< A time limit passed.
  io,                 ///< Reading or writing a file failed.
  network,            ///< A download failed, was refused or arrived damaged.
  internal,           ///< Any other failure of the runtime.
};

MORTAR_API std::string_view to_string(ErrorCode code) noexcept;

/// The exception that Mortar throws.
class MORTAR_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace mortar
