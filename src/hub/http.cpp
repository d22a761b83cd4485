#include "hub/http.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <exception>

#include "support/brief_lock.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar::hub {
namespace {

using namespace detail;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int max_redirects = 10;
/// The hub counts requests in windows of five minutes.
constexpr auto longest_wait = 301s;

bool start_curl() {
  static bool started = false;
  const BriefLock lock(&started);
  if (!started) started = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
  return started;
}

std::shared_ptr<void> open_connection_pool() {
  CURLM* pool = start_curl() ? curl_multi_init() : nullptr;
  if (pool == nullptr) fail(ErrorCode::network, "libcurl could not start");
  return {pool, curl_multi_cleanup};
}

/// One request and its answer, without following redirects.
class Exchange {
 public:
  Exchange(CURLM* pool, const Request& request, const Url& url, const std::string& token)
      : pool_(pool), request_(request), url_(url) {
    if (!token.empty()) add_header("Authorization: Bearer " + token);
    add_header("Accept-Encoding: identity");
    for (const std::string& header : request.headers) add_header(header);
    set(CURLOPT_URL, url.text.c_str());
    set(CURLOPT_HTTPHEADER, headers_);
    set(CURLOPT_NOBODY, request.on_body ? 0L : 1L);
    set(CURLOPT_USERAGENT, MORTAR_USER_AGENT);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_BUFFERSIZE, 512L * 1024);
    set(CURLOPT_ERRORBUFFER, error_text_.data());
    set(CURLOPT_HEADERFUNCTION, &receive<&Exchange::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &receive<&Exchange::take_body>);
    set(CURLOPT_WRITEDATA, this);
    // libcurl reads the proxy variables itself, but not these. The last one set wins.
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
      const std::string bundle = environment_variable(name);
      if (!bundle.empty()) set(CURLOPT_CAINFO, bundle.c_str());
    }
  }

  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  ~Exchange() {
    curl_multi_remove_handle(pool_, handle_);
    curl_easy_cleanup(handle_);
    curl_slist_free_all(headers_);
  }

  Response perform(std::chrono::milliseconds timeout, const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { curl_multi_wakeup(pool_); });
    check(curl_multi_add_handle(pool_, handle_));
    last_heard_ = Clock::now();
    for (int running = 1;;) {
      throw_if_stopped(stop);
      check(curl_multi_perform(pool_, &running));
      if (running == 0) break;
      if (Clock::now() - last_heard_ > timeout) {
        throw PassingFault(failure(concat("the server was silent for ", timeout.count(), " ms")));
      }
      check(curl_multi_poll(pool_, nullptr, 0, 100, nullptr));
    }
    if (thrown_) std::rethrow_exception(thrown_);
    int queued = 0;
    const CURLMsg* message = curl_multi_info_read(pool_, &queued);
    check(message != nullptr ? message->data.result : CURLE_RECV_ERROR);
    return std::move(response_);
  }

  /// Where a redirect leads; empty for any other answer.
  std::string redirect() const {
    const char* target = nullptr;
    curl_easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &target);
    return target != nullptr ? target : "";
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_, option, value);
  }

  void add_header(const std::string& line) { headers_ = curl_slist_append(headers_, line.c_str()); }

  std::string failure(std::string_view reason) const {
    return concat("cannot download ", url_.printable(), ": ", reason);
  }

  void check(CURLMcode code) const {
    if (code != CURLM_OK) throw Error(ErrorCode::network, failure(curl_multi_strerror(code)));
  }

  void check(CURLcode code) const {
    const char* reason = error_text_[0] != '\0' ? error_text_.data() : curl_easy_strerror(code);
    switch (code) {
      case CURLE_OK: return;
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
        fail(ErrorCode::network, failure(reason),
             "; SSL_CERT_FILE names the certificates to trust");
      default: throw PassingFault(failure(reason));
    }
  }

  /// Carries an exception around libcurl's C frames.
  template <void (Exchange::*Take)(std::string_view)>
  static std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* opaque) {
    auto& self = *static_cast<Exchange*>(opaque);
    try {
      (self.*Take)({data, size});
      self.last_heard_ = Clock::now();
      return size;
    } catch (...) {
      self.thrown_ = std::current_exception();
      return 0;
    }
  }

  void take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) response_.headers.clear();
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &response_.status);
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) return;
    std::string_view value = line.substr(colon + 1);
    value.remove_prefix(std::min(value.find_first_not_of(" \t"), value.size()));
    value = value.substr(0, value.find_last_not_of(" \t\r\n") + 1);
    response_.headers[lower_case(line.substr(0, colon))] = value;
  }

  void take_body(std::string_view bytes) {
    if (response_.status / 100 == 2) request_.on_body(response_, bytes);
  }

  CURLM* pool_;
  const Request& request_;
  const Url& url_;
  CURL* handle_ = curl_easy_init();
  curl_slist* headers_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  Response response_;
  Clock::time_point last_heard_;
  std::exception_ptr thrown_;
};

/// The seconds that a server asks for, or 0. The hub sends RateLimit with every answer, as in
/// `"resolvers";r=0;t=55`, and it is the cause of a 429 only when no request remains.
std::uint64_t requested_wait(const Response& response) {
  std::string limits = response.header("ratelimit");
  std::erase(limits, ' ');
  constexpr std::string_view spent = ";r=0;t=";
  const std::size_t found = response.status == 429 ? limits.find(spent) : limits.npos;
  std::uint32_t seconds = 0;
  if (found != limits.npos) {
    const char* end = limits.data() + limits.size();
    const auto parsed = std::from_chars(limits.data() + found + spent.size(), end, seconds);
    if (parsed.ec == std::errc()) return std::uint64_t{seconds} + 1;  // the hub rounds down
  }
  return response.number("retry-after").value_or(0);
}

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : std::string();
}

std::optional<std::uint64_t> Response::number(const std::string& name) const {
  const std::string text = header(name);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0') return std::nullopt;
  return value;
}

bool HttpClient::gets_token(const Url& url) const {
  return !settings_.token.secret.empty() && !token_refused_ &&
         url.origin == Url(settings_.endpoint).origin;
}

std::pair<Response, std::string> HttpClient::ask(const Request& request, const Url& url) {
  const auto timeout = request.on_body ? settings_.download_timeout : settings_.metadata_timeout;
  while (true) {
    const bool has_token = gets_token(url);
    Exchange exchange(connections_.get(), request, url, has_token ? settings_.token.secret : "");
    Response response = exchange.perform(timeout, settings_.options.stop);
    if (response.status != 401 || !has_token) return {std::move(response), exchange.redirect()};
    // The hub refuses an expired token even for a public file.
    token_refused_ = true;
  }
}

Response HttpClient::send(const Request& request) {
  if (!connections_) connections_ = open_connection_pool();
  Url url = request.url;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    const auto [response, target] = ask(request, url);
    if (response.status / 100 == 2 || response.status == 416) return response;
    if (target.empty()) reject(request.url, url, response);
    if (request.is_enough && request.is_enough(response)) return response;

    const bool was_secure = url.origin.starts_with("https:");
    url = Url(target);
    if (was_secure && !url.origin.starts_with("https:")) {
      fail(ErrorCode::network, request.url.printable(), " redirects to ", url.origin,
           ", which is not encrypted");
    }
  }
  fail(ErrorCode::network, request.url.printable(), " redirects more than ", max_redirects,
       " times");
}

void HttpClient::reject(const Url& asked, const Url& answered, const Response& response) const {
  const long status = response.status;
  std::string message = concat("cannot download ", asked.printable(), ": HTTP ", status);
  if (answered.origin != asked.origin) message += " from " + answered.origin;
  const std::string detail = response.header("x-error-message");
  if (!detail.empty()) message += concat(" (", detail, ')');

  if (status == 404 || status == 410) fail(ErrorCode::not_found, message, "; it does not exist");
  const bool is_hub = answered.origin == Url(settings_.endpoint).origin;
  const std::string token = "the token in " + settings_.token.origin;
  if (status == 408 || status == 429 || status >= 500) {
    const std::uint64_t wait = requested_wait(response);
    if (wait > 0) message += concat("; the server asks for a wait of ", wait, " s");
    if (status == 429 && is_hub && !gets_token(answered)) {
      message += "; the hub allows more requests with a valid HF_TOKEN";
    }
    if (wait > static_cast<std::uint64_t>(longest_wait.count())) {
      throw Error(ErrorCode::network, message);
    }
    throw PassingFault(message, std::chrono::seconds(wait));
  }
  if ((status == 401 || status == 403) && is_hub) {
    message += "; the repository is private, gated or misspelt, and ";
    if (token_refused_) {
      message += token + " has expired or gives no access to it";
    } else {
      message += gets_token(answered) ? token + " gives no access to it" : "HF_TOKEN is not set";
    }
  }
  throw Error(ErrorCode::network, message);
}

void retry(const Settings& settings, const std::function<void()>& attempt,
           const std::function<std::uint64_t()>& progress) {
  std::uint64_t furthest = progress ? progress() : 0;
  for (int failures = 0, attempts = 1;; ++attempts) {
    try {
      attempt();
      return;
    } catch (const PassingFault& fault) {
      const std::uint64_t reached = progress ? progress() : 0;
      failures = reached > furthest ? 0 : failures + 1;
      furthest = std::max(furthest, reached);
      if (failures > settings.options.retries || settings.options.retries <= 0) {
        if (attempts == 1) throw;
        fail(ErrorCode::network, fault.what(), " (tried ", attempts, " times)");
      }
      if (fault.retry_after > 0s && settings.options.on_wait) {
        settings.options.on_wait(fault.what());
      }
      const auto backoff = 100ms * (1 << std::min(failures, 7));
      pause(std::max<std::chrono::milliseconds>(backoff, fault.retry_after), settings.options.stop);
    }
  }
}

}  // namespace mortar::hub
