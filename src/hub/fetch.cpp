#include <mortar/hub.hpp>
#include <mortar/model_info.hpp>

#include "hub/digest.hpp"
#include "hub/download.hpp"
#include "hub/hub_cache.hpp"
#include "model/invalid_model.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar::hub {
namespace {

namespace fs = std::filesystem;
using namespace detail;

bool is_onnx(const fs::path& file) { return lower_case(to_utf8(file.extension())) == ".onnx"; }

/// The external-data files to fetch with `file`, relative to its folder.
std::vector<std::string> companions(const fs::path& file, const Settings& settings) {
  if (!settings.options.external_data || !is_onnx(file)) return {};
  std::vector<std::string> names;
  try {
    names = inspect_model(file).external_files;
  } catch (const Error&) {
    return {};  // The file is as published; loading it will say what is wrong.
  }
  for (std::string& name : names) {
    while (name.starts_with("./")) name.erase(0, 2);
    if (!stays_inside(name)) {
      fail(ErrorCode::invalid_model, "model ", file, " names the external data \"", name,
           "\", which is outside its folder");
    }
  }
  return names;
}

void require_sha256(const fs::path& file, const Settings& settings) {
  if (settings.sha256.empty()) return;
  require_file(file, "file");
  const std::string actual = hash_file(file, settings.sha256, settings.options.stop);
  if (actual != settings.sha256) {
    fail(ErrorCode::invalid_data, file, " has the SHA-256 ", actual, ", expected ",
         settings.sha256);
  }
}

fs::path fetch_hub_file(std::string_view source, HttpClient& client) {
  return fetch_from_hub(client, HubFile::parse(source), [&](const fs::path& local) {
    // A blob named by its SHA-256 was checked against it on arrival.
    if (fs::canonical(local).filename() != client.settings().sha256) {
      require_sha256(local, client.settings());
    }
    return companions(local, client.settings());
  });
}

/// Keeps a login page or a Git LFS pointer from being cached as the model for good.
void require_model(const fs::path& file, const Url& url) {
  try {
    inspect_model(file);
  } catch (const InvalidModel& error) {
    fail(error.code(), url.printable(), error.fault);
  } catch (const Error&) {
    return;  // such as an .ort model, which only a runtime can judge
  }
}

fs::path fetch_url(std::string_view source, HttpClient& client) {
  const Settings& settings = client.settings();
  const Url url{std::string(source)};
  // With the hash in the key, a cached file is known to have it, and a new hash fetches anew.
  const std::string key = sha256_of_text(concat(url.text, '\n', settings.sha256)).substr(0, 32);
  const fs::path cache = settings.url_cache();
  const auto get = [&](Download job) {
    job.destination = cache / key / from_utf8(job.name);
    job.lock = cache / ".locks" / (key + ".lock");
    if (settings.offline && !fs::exists(job.destination)) {
      fail(ErrorCode::not_found, job.url.printable(), " is not in the cache ", cache,
           ", and offline mode is on");
    }
    download(client, job);
    return job.destination;
  };

  Download job{.url = url, .name = file_name_of(url), .hash = settings.sha256};
  if (is_onnx(from_utf8(job.name))) {
    job.accept = [&](const fs::path& file) { require_model(file, url); };
  }
  fs::path local = get(job);
  for (const std::string& name : companions(local, settings)) {
    get({.url = Url(url.sibling(name)), .name = name});
  }
  return local;
}

}  // namespace

fs::path fetch(std::string_view source, const FetchOptions& options) try {
  const Settings settings(options);
  HttpClient client(settings);
  const std::string scheme = scheme_of(source);
  if (scheme == "hf") return fetch_hub_file(source, client);
  if (scheme == "http" || scheme == "https") return fetch_url(source, client);
  if (!scheme.empty()) {
    fail(ErrorCode::unsupported, "cannot fetch from \"", scheme,
         "://\"; a source is a path, an http(s) URL or hf://owner/repo[@revision]/file");
  }
  fs::path local = from_utf8(source);
  if (!fs::exists(local)) fail(ErrorCode::not_found, local, " does not exist");
  require_sha256(local, settings);
  return local;
} catch (const fs::filesystem_error& error) {
  fail(ErrorCode::io, "cannot use ", error.path1(), ": ", error.code().message());
}

}  // namespace mortar::hub
