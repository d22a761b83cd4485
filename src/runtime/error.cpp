#include <mortar/error.hpp>

namespace mortar {

std::string_view to_string(ErrorCode code) noexcept {
  switch (code) {
    case ErrorCode::invalid_argument: return "invalid_argument";
    case ErrorCode::not_found: return "not_found";
    case ErrorCode::invalid_model: return "invalid_model";
    case ErrorCode::invalid_data: return "invalid_data";
    case ErrorCode::limit_exceeded: return "limit_exceeded";
    case ErrorCode::unsupported: return "unsupported";
    case ErrorCode::runtime_not_found: return "runtime_not_found";
    case ErrorCode::provider_failed: return "provider_failed";
    case ErrorCode::run_failed: return "run_failed";
    case ErrorCode::cancelled: return "cancelled";
    case ErrorCode::timed_out: return "timed_out";
    case ErrorCode::io: return "io";
    case ErrorCode::network: return "network";
    case ErrorCode::internal: break;
  }
  return "internal";
}

}  // namespace mortar
