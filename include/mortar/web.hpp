#pragma once

// What a program has only in the browser. Link `mortar::web`; docs/web.md has the details.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include <mortar/provider.hpp>

namespace mortar::web {

/// It runs the whole of a model or none of it, so it shares a session with no other accelerator.
struct MORTAR_API WebGl {
  operator Provider() const;
};

struct MORTAR_API WebNn {
  enum class Hardware { cpu, gpu, npu };

  /// Unset: the browser chooses.
  std::optional<Hardware> hardware{};
  /// Options of onnxruntime-web's provider, such as "powerPreference".
  KeyValues extra{};
  operator Provider() const;
};

struct Progress {
  std::uint64_t received = 0;
  std::uint64_t total = 0;  ///< 0 if the server does not say.
};

struct FetchOptions {
  /// Keeps the file in the browser's cache storage, and makes no request while it is there.
  /// False downloads it anew and drops the cached copy, as you should if that proves damaged.
  bool cache = true;
  /// Called as the bytes arrive. An exception from it ends the download.
  std::function<void(const Progress&)> on_progress{};
};

/// Downloads a file, such as a model for `Session::from_bytes`. A relative URL is the page's.
/// A reply of type text/html is taken for a server's error page, and throws `not_found`.
MORTAR_API std::vector<std::byte> fetch(std::string_view url, const FetchOptions& options = {});

}  // namespace mortar::web
