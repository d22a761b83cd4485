#include "hub/download.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "hub/digest.hpp"
#include "hub/file_lock.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"

namespace mortar::hub {
namespace {

namespace fs = std::filesystem;
using namespace detail;
using namespace std::chrono_literals;

class Downloader {
 public:
  Downloader(HttpClient& client, const Download& job)
      : client_(client), options_(client.settings().options), job_(job) {
    partial_ += ".incomplete";
    validator_file_ += ".incomplete.validator";
  }

  void run() {
    FileLock lock(job_.lock);
    bool waited = false;
    while (!lock.try_acquire()) {
      report(partial_size(), false);  // The holder's progress is ours.
      pause(100ms, options_.stop);
      waited = true;
    }
    if (fs::exists(job_.destination)) {
      if (waited) report(fs::file_size(job_.destination), true);
      return;
    }
    fs::create_directories(job_.destination.parent_path());
    receive_checked();
    fs::remove(validator_file_);
    move_into_place(partial_, job_.destination);
    report(fs::file_size(job_.destination), true);
  }

 private:
  void receive_checked() {
    // Damage may lie in the part that an earlier process left, so one fresh start is worth a try.
    for (int attempts_left = options_.retries > 0 ? 1 : 0;; --attempts_left) {
      retry(client_.settings(), [this] { receive(); }, [this] { return partial_size(); });
      const std::string damage = find_damage();
      if (damage.empty()) break;
      discard();
      if (attempts_left == 0) {
        fail(ErrorCode::network, job_.url.printable(),
             " arrived damaged or is another file: ", damage);
      }
    }
    try {
      if (job_.accept) job_.accept(partial_);
    } catch (const Error&) {
      discard();
      throw;
    }
  }

  std::string find_damage() const {
    if (job_.size && partial_size() != *job_.size) {
      return concat("expected ", *job_.size, " bytes, got ", partial_size());
    }
    if (job_.hash.empty()) return {};
    const std::string actual = hash_file(partial_, job_.hash, options_.stop);
    return actual == job_.hash ? "" : concat("expected the hash ", job_.hash, ", got ", actual);
  }

  /// One request for whatever is still missing.
  void receive() {
    Request request{.url = job_.url};
    std::string validator;
    std::getline(std::ifstream(validator_file_), validator);
    // With neither a hash nor a validator, two versions of the file could be joined unnoticed.
    received_ = job_.hash.empty() && validator.empty() ? 0 : partial_size();
    if (received_ > 0) {
      if (job_.size && received_ >= *job_.size) return;
      request.headers.push_back(concat("Range: bytes=", received_, '-'));
      if (!validator.empty()) request.headers.push_back("If-Range: " + validator);
    }

    std::ofstream file;
    request.on_body = [&](const Response& response, std::string_view bytes) {
      if (!file.is_open()) open(file, response);
      received_ += bytes.size();
      if (job_.size && received_ > *job_.size) {
        fail(ErrorCode::network, job_.url.printable(), " is longer than the ", *job_.size,
             " bytes announced");
      }
      file.write(bytes.data(), static_cast<std::streamsize>(bytes.size())).flush();
      require_written(file);
      report(received_, false);
    };
    const Response response = client_.send(request);
    if (response.status == 416) restart("the server refused to resume");
    if (!file.is_open()) open(file, response);
    file.close();
    require_written(file);
    if (received_ < total_) {
      throw PassingFault(concat("cannot download ", job_.url.printable(), ": it ended after ",
                                received_, " of ", total_, " bytes"));
    }
  }

  void open(std::ofstream& file, const Response& response) {
    const bool resumed = response.status == 206;
    const std::string range = response.header("content-range");
    if (resumed && !range.starts_with(concat("bytes ", received_, '-'))) {
      restart("the server resumed at the wrong place");
    }
    if (!resumed) received_ = 0;
    file.open(partial_, std::ios::binary | (received_ > 0 ? std::ios::app : std::ios::trunc));
    require_written(file);
    if (!resumed && job_.hash.empty()) save_validator(response);
    // A range reads "bytes 100-199/200".
    const std::uint64_t announced =
        resumed ? std::strtoull(range.substr(range.find('/') + 1).c_str(), nullptr, 10)
                : response.number("content-length").value_or(0);
    total_ = job_.size.value_or(announced);
  }

  void save_validator(const Response& response) const {
    std::string validator = response.header("etag");
    if (validator.empty() || validator.starts_with("W/")) {
      validator = response.header("last-modified");
    }
    write_file(validator_file_, {validator});
  }

  [[noreturn]] void restart(std::string_view reason) const {
    discard();
    throw PassingFault(concat("cannot download ", job_.url.printable(), ": ", reason));
  }

  void discard() const {
    fs::remove(partial_);
    fs::remove(validator_file_);
  }

  void require_written(const std::ofstream& file) const {
    if (file) return;
    fail(ErrorCode::io, "cannot write ", partial_, ": ", std::generic_category().message(errno));
  }

  std::uint64_t partial_size() const {
    std::error_code missing;
    const std::uint64_t size = fs::file_size(partial_, missing);
    return missing ? 0 : size;
  }

  void report(std::uint64_t received, bool finished) const {
    if (!options_.on_progress) return;
    options_.on_progress({job_.name, received, finished ? received : total_, finished});
  }

  HttpClient& client_;
  const FetchOptions& options_;
  const Download& job_;
  fs::path partial_ = job_.destination;
  fs::path validator_file_ = job_.destination;
  std::uint64_t received_ = 0;
  std::uint64_t total_ = job_.size.value_or(0);
};

}  // namespace

void download(HttpClient& client, const Download& job) {
  if (!fs::exists(job.destination)) Downloader(client, job).run();
}

}  // namespace mortar::hub
