#include "hub/hub_cache.hpp"

#include <fstream>
#include <optional>

#include "hub/digest.hpp"
#include "hub/download.hpp"
#include "support/files.hpp"
#include "support/output_file.hpp"
#include "support/text.hpp"

namespace mortar::hub {
namespace {

namespace fs = std::filesystem;
using namespace detail;

/// What the hub says of a file at a revision.
struct Metadata {
  std::string commit;
  std::string etag;
  std::optional<std::uint64_t> size;
};

/// One repository's part of the cache, as huggingface_hub lays it out: refs/<revision> holds a
/// commit, and snapshots/<commit>/<path> links to blobs/<etag>.
class Repository {
 public:
  Repository(HttpClient& client, const HubFile& file)
      : client_(client),
        file_(file),
        cache_(client.settings().hub_cache()),
        name_(concat(file.in_dataset ? "datasets--" : "models--", file.owner, "--",
                     file.repository)) {}

  fs::path snapshot(const std::string& commit) const {
    return cache_ / name_ / "snapshots" / commit / from_utf8(file_.path);
  }

  /// Brings the file into the cache, and returns its commit.
  std::string fetch() {
    const bool pinned = is_hex(file_.revision, git_hash_digits);
    std::string known = pinned ? file_.revision : read_ref();
    const bool cached = !known.empty() && fs::exists(snapshot(known));
    if (cached && (pinned || client_.settings().offline)) return known;
    if (client_.settings().offline) {
      fail(ErrorCode::not_found, "hf://", file_.owner, '/', file_.repository, '@', file_.revision,
           '/', file_.path, " is not in the cache ", cache_, ", and offline mode is on");
    }

    Metadata metadata;
    if (cached) {
      try {
        metadata = ask_hub();
      } catch (const Error& error) {
        if (error.code() != ErrorCode::network) throw;
        return known;
      }
    } else {
      retry(client_.settings(), [&] { metadata = ask_hub(); });
    }
    if (!fs::exists(snapshot(metadata.commit))) store(metadata);
    return metadata.commit;
  }

  void point_revision_at(const std::string& commit) const {
    if (is_hex(file_.revision, git_hash_digits) || commit == read_ref()) return;
    fs::create_directories(ref().parent_path());
    write_file(ref(), {commit});
  }

 private:
  fs::path ref() const { return cache_ / name_ / "refs" / from_utf8(file_.revision); }

  std::string read_ref() const {
    std::string commit;
    std::ifstream(ref()) >> commit;
    return is_hex(commit, git_hash_digits) ? commit : "";
  }

  Url url(const std::string& revision) const {
    return Url(concat(client_.settings().endpoint, file_.in_dataset ? "/datasets/" : "/",
                      file_.owner, '/', file_.repository, "/resolve/", escape(revision), '/',
                      escape(file_.path, "/")));
  }

  Metadata ask_hub() const {
    // A large file is described by the redirect that leads to its storage.
    const auto is_linked = [](const Response& response) {
      return !response.header("x-linked-etag").empty();
    };
    const Request request{.url = url(file_.revision), .is_enough = is_linked};
    const Response response = client_.send(request);
    const bool linked = is_linked(response);
    Metadata metadata{.commit = response.header("x-repo-commit"),
                      .etag = response.header(linked ? "x-linked-etag" : "etag"),
                      .size = response.number(linked ? "x-linked-size" : "content-length")};
    if (metadata.etag.starts_with("W/")) metadata.etag.erase(0, 2);
    std::erase(metadata.etag, '"');
    if (!is_hex(metadata.commit, git_hash_digits) || !is_plain_name(metadata.etag)) {
      fail(ErrorCode::network, request.url.printable(), " gave no valid commit and ETag, ",
           "so it is not a model hub; check HF_ENDPOINT and the proxy");
    }
    return metadata;
  }

  void store(const Metadata& metadata) const {
    const std::string& etag = metadata.etag;
    const bool is_hash = is_hex(etag, sha256_digits) || is_hex(etag, git_hash_digits);
    const fs::path blob = cache_ / name_ / "blobs" / etag;
    // huggingface_hub links a blob into a store that all repositories share, and may prune that.
    if (fs::is_symlink(blob) && !fs::exists(blob)) fs::remove(blob);
    download(client_, {.url = url(metadata.commit),
                       .name = file_.path,
                       .destination = blob,
                       .lock = cache_ / ".locks" / name_ / (etag + ".lock"),
                       .hash = is_hash ? etag : "",
                       .size = metadata.size});
    link(blob, snapshot(metadata.commit));
  }

  static void link(const fs::path& blob, const fs::path& place) {
    fs::create_directories(place.parent_path());
    const fs::path temporary = temporary_beside(place);
    std::error_code refused;
    fs::create_symlink(blob.lexically_relative(place.parent_path()), temporary, refused);
    // Windows allows symbolic links only in developer mode.
    if (refused) fs::create_hard_link(blob, temporary, refused);
    if (!refused) return fs::rename(temporary, place);
    fs::copy_file(blob, temporary);
    move_into_place(temporary, place);
  }

  HttpClient& client_;
  const HubFile& file_;
  fs::path cache_;
  std::string name_;
};

}  // namespace

fs::path fetch_from_hub(HttpClient& client, const HubFile& file, const Companions& companions) {
  Repository repository(client, file);
  HubFile companion = file;
  companion.revision = repository.fetch();
  fs::path local = repository.snapshot(companion.revision);
  for (const std::string& name : companions(local)) {
    companion.path = file.path.substr(0, file.path.rfind('/') + 1) + name;
    Repository(client, companion).fetch();
  }
  // Last, so that an interrupted update leaves the old version usable offline.
  repository.point_revision_at(companion.revision);
  return local;
}

}  // namespace mortar::hub
