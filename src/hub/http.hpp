#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mortar/error.hpp>

#include "hub/settings.hpp"
#include "hub/url.hpp"

namespace mortar::hub {

/// A failure that may pass: a lost connection, a stall or a busy server.
class PassingFault : public Error {
 public:
  explicit PassingFault(const std::string& message, std::chrono::seconds wait = {})
      : Error(ErrorCode::network, message), retry_after(wait) {}

  std::chrono::seconds retry_after;
};

struct Response {
  /// By lower-case name; empty if absent.
  std::string header(const std::string& name) const;
  std::optional<std::uint64_t> number(const std::string& name) const;

  long status = 0;
  std::map<std::string, std::string> headers;
};

struct Request {
  Url url;
  std::vector<std::string> headers;
  /// Takes each piece of a successful answer's body. Without it, the request is a HEAD.
  std::function<void(const Response&, std::string_view)> on_body;
  /// Whether a redirect already holds what is wanted, and need not be followed.
  std::function<bool(const Response&)> is_enough;
};

/// Sends requests over kept-alive connections. It follows redirects itself, so that the token goes
/// to the hub's own origin and nowhere else.
class HttpClient {
 public:
  explicit HttpClient(const Settings& settings) : settings_(settings) {}

  /// Throws for every error status but 416, which a resumed download must handle.
  Response send(const Request& request);

  const Settings& settings() const { return settings_; }

 private:
  /// The answer to one request, and where it redirects to, if anywhere.
  std::pair<Response, std::string> ask(const Request& request, const Url& url);
  bool gets_token(const Url& url) const;
  [[noreturn]] void reject(const Url& asked, const Url& answered, const Response& response) const;

  const Settings& settings_;
  std::shared_ptr<void> connections_;
  /// The hub answered 401 to the token, which is then sent no more.
  bool token_refused_ = false;
};

/// Calls `attempt` until it returns, pausing longer after each PassingFault. The count starts
/// afresh whenever `progress` gives a new highest value.
void retry(const Settings& settings, const std::function<void()>& attempt,
           const std::function<std::uint64_t()>& progress = {});

}  // namespace mortar::hub
