#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <mortar/export.hpp>

/// Downloads. Link `mortar::hub`.
namespace mortar::hub {

/// The state of one file's download.
struct Progress {
  std::string name;
  std::uint64_t received = 0;  ///< Bytes so far, those of an earlier attempt included.
  std::uint64_t total = 0;     ///< 0 if the server does not say.
  bool finished = false;       ///< True once, when the file is whole and checked.
};

struct FetchOptions {
  /// The SHA-256 that the file must have, in hexadecimal. Empty: only the hub's own is checked.
  std::string sha256{};
  /// The cache folder. Empty: Hugging Face's for `hf://`, and MORTAR_CACHE for URLs.
  std::filesystem::path cache{};
  /// The hub's address. Empty: HF_ENDPOINT, or else https://huggingface.co.
  std::string endpoint{};
  /// The hub's access token. Unset: HF_TOKEN, or else the saved login. "" sends none.
  std::optional<std::string> token{};
  /// Use only what is cached. HF_HUB_OFFLINE=1 does the same.
  bool offline = false;
  /// Also download the external-data files that an `.onnx` file names.
  bool external_data = true;
  /// How often to try again after a passing fault. An attempt that gets further is not counted.
  int retries = 4;
  /// How long the server may stay silent. 0: HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT,
  /// or else 10 seconds.
  std::chrono::milliseconds timeout{0};
  /// Called on the calling thread while a file downloads; never for a cached one.
  std::function<void(const Progress&)> on_progress{};
  /// Ends the download with `cancelled`. A later call resumes it.
  std::stop_token stop{};
  /// Called with the reason before a pause that the server asks for, of up to five minutes.
  std::function<void(std::string_view)> on_wait{};
};

/// Returns the local path of `source`, downloading it unless it is cached. `source` is
/// `hf://owner/repo[@revision]/file`, an http(s) URL, or a path (UTF-8), which is returned as it
/// is. Safe to call from several threads and processes at once.
MORTAR_API std::filesystem::path fetch(std::string_view source, const FetchOptions& options = {});

}  // namespace mortar::hub
