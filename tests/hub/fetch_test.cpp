#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>
#include <utility>

#include <mortar/hub.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace mortar::test {
namespace {

using namespace std::chrono_literals;

/// Sends `reply` to its first client, then stays silent until the client leaves.
class OneReplyServer {
 public:
  explicit OneReplyServer(std::string reply) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(listener_, reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(listen(listener_, 1), 0);
    getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
    url = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "/file.bin";
    thread_ = std::thread([this, reply = std::move(reply)] {
      const int client = accept(listener_, nullptr, nullptr);
      std::array<char, 4096> request{};
      recv(client, request.data(), request.size(), 0);
      send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
      while (recv(client, request.data(), request.size(), 0) > 0) {
      }
      close(client);
    });
  }

  ~OneReplyServer() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  std::string url;

 private:
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::thread thread_;
};

class Fetch : public testing::Test {
 protected:
  static constexpr const char* headers = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n";

  TemporaryFolder cache;
  hub::FetchOptions options{.cache = cache.path(), .endpoint = "http://127.0.0.1", .token = ""};
};

TEST_F(Fetch, ReportsProgressOnlyWhileDownloading) {
  const OneReplyServer server(std::string(headers) + "abcdef");
  std::vector<hub::Progress> reports;
  options.on_progress = [&](const hub::Progress& progress) { reports.push_back(progress); };
  const auto path = hub::fetch(server.url, options);
  ASSERT_GE(reports.size(), 2);
  EXPECT_EQ(reports.front().name, "file.bin");
  EXPECT_EQ(reports.front().total, 6);
  EXPECT_FALSE(reports.front().finished);
  EXPECT_TRUE(reports.back().finished);
  EXPECT_EQ(reports.back().received, 6);

  reports.clear();
  EXPECT_EQ(hub::fetch(server.url, options), path);
  EXPECT_TRUE(reports.empty());
}

TEST_F(Fetch, AStopEndsAStalledDownloadAndTheWaitForItsLock) {
  const OneReplyServer server(std::string(headers) + "abc");
  std::stop_source stop;
  options.stop = stop.get_token();
  options.timeout = 1h;
  std::jthread waiter;
  options.on_progress = [&](const hub::Progress&) {
    if (waiter.joinable()) return;
    waiter = std::jthread([&] {
      hub::FetchOptions second = options;
      second.on_progress = [&](const hub::Progress&) { stop.request_stop(); };
      EXPECT_TRUE(throws(ErrorCode::cancelled, {}, [&] { hub::fetch(server.url, second); }));
    });
  };
  EXPECT_TRUE(throws(ErrorCode::cancelled, {}, [&] { hub::fetch(server.url, options); }));
}

TEST_F(Fetch, SilenceTimesOut) {
  const OneReplyServer server("");
  options.timeout = 50ms;
  options.retries = 0;
  EXPECT_TRUE(throws(ErrorCode::network, {server.url, "silent for 50 ms"},
                     [&] { hub::fetch(server.url, options); }));
}

TEST_F(Fetch, AnExceptionFromTheCallbackReachesTheCaller) {
  const OneReplyServer server(std::string(headers) + "abc");
  options.on_progress = [](const hub::Progress&) { throw std::range_error("mine"); };
  EXPECT_THROW(hub::fetch(server.url, options), std::range_error);
}

TEST_F(Fetch, APathIsReturnedAndChecked) {
  const auto path = cache.write("a.bin", "abc");
  options.sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  EXPECT_EQ(hub::fetch(path.string(), options), path);
  cache.write("a.bin", "abd");
  EXPECT_TRUE(throws(ErrorCode::invalid_data, {options.sha256},
                     [&] { hub::fetch(path.string(), options); }));
  EXPECT_TRUE(throws(ErrorCode::not_found, {"absent.onnx"}, [] { hub::fetch("absent.onnx"); }));
}

TEST_F(Fetch, RejectsMalformedSources) {
  options.offline = true;
  for (const char* source : {"hf://", "hf://a/b", "hf://a/b/", "hf://a/b@/f", "hf://a/b/../f",
                             "hf://../b/f", "hf://a/b@..%2Fx/f", "hf://a/b//f", "hf://a b/c/f"}) {
    EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"hf://owner/repo"}, [&] {
      hub::fetch(source, options);
    })) << source;
  }
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, {"valid"}, [&] { hub::fetch("http://", options); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"\"http://127.0.0.1:x/a\" is not"},
                     [&] { hub::fetch("http://me:secret@127.0.0.1:x/a?key=secret", options); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"\"http://...\""},
                     [&] { hub::fetch("http://me:sec?ret@127.0.0.1:x/a", options); }));
  EXPECT_TRUE(throws(ErrorCode::unsupported, {"s3://"}, [&] { hub::fetch("s3://a/b", options); }));
  options.sha256 = "abc";
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, {"64"}, [&] { hub::fetch("a", options); }));
}

}  // namespace
}  // namespace mortar::test
