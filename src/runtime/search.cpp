#include "runtime/search.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"
#include "support/version.hpp"

namespace mortar::detail {
namespace fs = std::filesystem;
namespace {

using Candidates = std::vector<RuntimeCandidate>;

[[maybe_unused]] constexpr const char* linked_origin = "linked at build time";

/// A folder's runtime by its plain name, or else by the highest version in its name.
fs::path runtime_in(const fs::path& folder) {
  const std::string plain = library_file_name("onnxruntime");
  fs::path best = folder / plain;
  std::error_code unreadable;
  if (fs::exists(best, unreadable)) return best;
  std::string best_name;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string name = to_utf8(entry.path().filename());
    if (name == plain + ".1") return entry.path();
    const bool versioned = name.starts_with(plain + ".1.") || name.starts_with("libonnxruntime.1.");
    if (versioned && name > best_name) {
      best_name = name;
      best = entry.path();
    }
  }
  return best;
}

void add_named(Candidates& candidates, const fs::path& path, const std::string& origin) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    const fs::path folder = fs::absolute(path);
    const bool has_lib =
        !fs::exists(runtime_in(folder), ignored) && fs::exists(folder / "lib", ignored);
    candidates.push_back({runtime_in(has_lib ? folder / "lib" : folder), origin});
  } else if (path.has_parent_path()) {
    candidates.push_back({fs::absolute(path), origin});
  } else {
    for (const SearchFolder& folder : bundled_folders()) {
      candidates.push_back({folder.path / path, concat(origin, ", ", folder.origin)});
    }
    candidates.push_back({path, origin + ", the system"});
  }
}

Candidates named_by_environment() {
  Candidates candidates;
  const std::string path = environment_variable("ORT_DYLIB_PATH");
  if (!path.empty()) add_named(candidates, from_utf8(path), "ORT_DYLIB_PATH");
  return candidates;
}

Candidates usual_places() {
  Candidates candidates;
#if defined(MORTAR_LINK_RUNTIME)
  candidates.push_back({file_holding(OrtGetApiBase()), linked_origin});
#endif
  for (const SearchFolder& folder : bundled_folders()) {
    candidates.push_back({runtime_in(folder.path), folder.origin});
  }
#if defined(_WIN32)
  // The system's own search would find Windows' private copy, which is old and not for programs.
  const fs::path system = from_utf8(environment_variable("SystemRoot"));
  std::istringstream folders(environment_variable("PATH"));
  for (std::string entry; std::getline(folders, entry, ';');) {
    const fs::path folder = from_utf8(entry);
    std::error_code ignored;
    if (folder.is_absolute() && fs::exists(runtime_in(folder), ignored) &&
        !lower_case(to_utf8(folder)).starts_with(lower_case(to_utf8(system / "system32")))) {
      candidates.push_back({runtime_in(folder), "PATH"});
    }
  }
#else
#if defined(__linux__)
  // The loader would miss a file here that has only its full version as a name.
  std::istringstream folders(environment_variable("LD_LIBRARY_PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::error_code ignored;
    if (folder.starts_with('/') && fs::exists(runtime_in(folder), ignored)) {
      candidates.push_back({runtime_in(folder), "LD_LIBRARY_PATH"});
    }
  }
  candidates.push_back({"libonnxruntime.so.1", "the system"});
#endif
  candidates.push_back({library_file_name("onnxruntime"), "the system"});
#endif
  return candidates;
}

/// Picks the newest table that both sides know. Returns why there is none.
std::string negotiate(const OrtApiBase& base, RuntimeIdentity& runtime) {
  runtime.version = base.GetVersionString();
  runtime.name = "ONNX Runtime " + runtime.version;
  const int offered = api_offered_by(runtime.version, newest_api);
  for (int api = std::min(offered, newest_api); api >= oldest_api; --api) {
    runtime.table = base.GetApi(static_cast<std::uint32_t>(api));
    runtime.api_version = api;
    if (runtime.table == nullptr) continue;
    const std::string backend = Features(*runtime.table, api).backend();
    if (!backend.empty()) runtime.name = concat(backend, ' ', runtime.version);
    return {};
  }
  return concat("it is version ", runtime.version, "; Mortar needs 1.", oldest_api, " or later");
}

/// Fills in the candidate's version or problem.
RuntimeIdentity try_open(RuntimeCandidate& candidate) {
  RuntimeIdentity runtime;
  SharedLibrary library;
  decltype(&OrtGetApiBase) entry = nullptr;
#if defined(MORTAR_LINK_RUNTIME)
  if (candidate.origin == linked_origin) entry = &OrtGetApiBase;
#endif
  if (entry == nullptr) {
    std::error_code ignored;
    if (candidate.path.is_absolute() && !fs::exists(candidate.path, ignored)) {
      candidate.problem = "no such file";
      return runtime;
    }
    library = SharedLibrary(candidate.path);
    entry = library.find<decltype(OrtGetApiBase)>("OrtGetApiBase");
  }
  if (entry == nullptr) {
    candidate.problem =
        library ? "it is a library, but not a runtime: it lacks OrtGetApiBase" : library.problem();
  } else {
    candidate.problem = negotiate(*entry(), runtime);
    candidate.version = runtime.version;
    runtime.path = file_holding(reinterpret_cast<void*>(entry));
  }
  if (!candidate.problem.empty()) library.close();
  return runtime;
}

}  // namespace

RuntimeIdentity find_runtime(const fs::path& path) {
  Candidates candidates;
  if (!path.empty()) add_named(candidates, path, "the path given");
  // A runtime that was asked for by name is never replaced by another.
  if (candidates.empty()) candidates = named_by_environment();
  if (candidates.empty()) candidates = usual_places();

  std::string tried;
  for (RuntimeCandidate& candidate : candidates) {
    RuntimeIdentity runtime = try_open(candidate);
    if (candidate.problem.empty()) return runtime;
    tried += concat("\n  ", candidate.path, " (", candidate.origin, "): ", candidate.problem);
  }
  fail(ErrorCode::runtime_not_found, "cannot load ONNX Runtime. Tried:", tried,
       "\nName a library of version 1.", oldest_api, " or later by its full path",
       path.empty() ? " in ORT_DYLIB_PATH." : ".");
}

std::vector<RuntimeCandidate> survey_runtimes() {
  Candidates candidates = named_by_environment();
  std::ranges::move(usual_places(), std::back_inserter(candidates));
  Candidates distinct;
  std::set<fs::path> found;
  for (RuntimeCandidate& candidate : candidates) {
    // Several places can lead to one library, and the system's search finds any that is loaded.
    const fs::path library = try_open(candidate).path;
    if (!candidate.problem.empty() || found.insert(library).second) distinct.push_back(candidate);
  }
  return distinct;
}

}  // namespace mortar::detail
