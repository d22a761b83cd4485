#pragma once

#include "interpreter.hpp"

#include <mortar/hub.hpp>

namespace mortar::python {

inline std::string fetch(const std::string& source, const std::string& sha256) {
  hub::FetchOptions options{.sha256 = sha256};
  return unlocked_result(options.stop, [&] { return hub::fetch(source, options).string(); });
}

}  // namespace mortar::python
