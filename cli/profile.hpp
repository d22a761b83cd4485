#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <mortar/session.hpp>

namespace mortar::cli {

/// One kind of operator's part in one run, on average.
struct OperatorTime {
  std::string name;
  std::string provider;
  double calls = 0;
  double seconds = 0;
  double share = 0;
};

/// Profiles a session of its own, since tracing slows every run. The slowest operator is first.
std::vector<OperatorTime> profile_operators(const std::filesystem::path& model,
                                            SessionOptions options, const NamedValues& inputs,
                                            std::size_t runs);

}  // namespace mortar::cli
