#pragma once

#include <chrono>
#include <filesystem>
#include <stop_token>
#include <string>

#include <mortar/hub.hpp>

namespace mortar::hub {

struct Token {
  std::string secret;  ///< Empty if there is none.
  std::string origin;  ///< For messages: the variable or the file that it is in.
};

/// Options, with what they leave open filled in from the environment.
struct Settings {
  explicit Settings(const FetchOptions& given);

  std::filesystem::path hub_cache() const;
  std::filesystem::path url_cache() const;

  const FetchOptions& options;
  std::string endpoint;
  Token token;
  std::string sha256;  ///< In lower case.
  bool offline;
  std::chrono::milliseconds metadata_timeout;
  std::chrono::milliseconds download_timeout;
};

void throw_if_stopped(const std::stop_token& stop);

/// Sleeps, and throws `cancelled` as soon as a stop is requested.
void pause(std::chrono::milliseconds duration, const std::stop_token& stop);

}  // namespace mortar::hub
