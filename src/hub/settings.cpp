#include "hub/settings.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <fstream>
#include <mutex>

#include "hub/digest.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar::hub {
namespace {

namespace fs = std::filesystem;
using namespace detail;
using std::chrono::milliseconds;

fs::path home_folder() {
  for (const char* name : {"HOME", "USERPROFILE"}) {
    const std::string value = environment_variable(name);
    if (!value.empty()) return from_utf8(value);
  }
  return {};
}

/// The folder that a variable names, or else `fallback`. A leading "~" is the home folder.
fs::path folder_variable(const char* name, const fs::path& fallback) {
  const std::string value = environment_variable(name);
  if (value.starts_with("~/")) return home_folder() / from_utf8(value.substr(2));
  return value.empty() ? fallback : from_utf8(value);
}

/// `parent / name`, or empty if the parent is unknown.
fs::path inside(const fs::path& parent, const char* name) {
  return parent.empty() ? parent : parent / name;
}

fs::path user_cache() { return folder_variable("XDG_CACHE_HOME", inside(home_folder(), ".cache")); }

fs::path hub_home() { return folder_variable("HF_HOME", inside(user_cache(), "huggingface")); }

fs::path choose_cache(const fs::path& given, const fs::path& usual, const char* variable) {
  const fs::path folder = given.empty() ? folder_variable(variable, usual) : given;
  if (folder.empty()) fail(ErrorCode::io, "there is no home folder to cache in; set ", variable);
  return fs::absolute(folder);
}

milliseconds timeout(milliseconds given, const char* variable) {
  // Longer waits are cut to a day, which keeps clock arithmetic from overflowing.
  constexpr std::chrono::seconds longest = std::chrono::hours(24);
  if (given.count() > 0) return std::min<milliseconds>(given, longest);
  const std::chrono::seconds set(std::strtoll(environment_variable(variable).c_str(), nullptr, 10));
  return set.count() > 0 ? std::min(set, longest) : std::chrono::seconds(10);
}

Token find_token() {
  if (environment_flag("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return {};
  for (const char* name : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    std::string secret = environment_variable(name);
    if (!secret.empty()) return {std::move(secret), name};
  }
  const fs::path file = folder_variable("HF_TOKEN_PATH", inside(hub_home(), "token"));
  Token token{.origin = to_utf8(file)};
  std::ifstream(file) >> token.secret;
  return token;
}

}  // namespace

Settings::Settings(const FetchOptions& given)
    : options(given),
      endpoint(given.endpoint.empty() ? environment_variable("HF_ENDPOINT") : given.endpoint),
      token(given.token ? Token{*given.token, "the options"} : find_token()),
      sha256(lower_case(given.sha256)),
      offline(given.offline || environment_flag("HF_HUB_OFFLINE")),
      metadata_timeout(timeout(given.timeout, "HF_HUB_ETAG_TIMEOUT")),
      download_timeout(timeout(given.timeout, "HF_HUB_DOWNLOAD_TIMEOUT")) {
  if (endpoint.empty()) endpoint = "https://huggingface.co";
  while (endpoint.ends_with('/')) endpoint.pop_back();
  // A pasted token often carries a line break, which would end the header early.
  std::erase_if(token.secret, [](unsigned char letter) { return letter <= ' '; });
  if (!sha256.empty() && !is_hex(sha256, sha256_digits)) {
    fail(ErrorCode::invalid_argument, "a SHA-256 has 64 hexadecimal digits, got \"", given.sha256,
         '"');
  }
}

fs::path Settings::hub_cache() const {
  const fs::path usual = folder_variable("HUGGINGFACE_HUB_CACHE", inside(hub_home(), "hub"));
  return choose_cache(options.cache, usual, "HF_HUB_CACHE");
}

fs::path Settings::url_cache() const {
  return choose_cache(options.cache, inside(user_cache(), "mortar"), "MORTAR_CACHE") / "downloads";
}

void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) fail(ErrorCode::cancelled, "the download was cancelled");
}

void pause(milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  throw_if_stopped(stop);
}

}  // namespace mortar::hub
