#pragma once

#include <string>
#include <vector>

#include <mortar/session.hpp>

#include "command.hpp"
#include "json.hpp"

namespace mortar::cli {

/// The flags that say which runtime to load.
class RuntimeFlags {
 public:
  void declare(Flags flags);
  /// Loads the runtime and registers the plug-ins.
  Runtime load() const;

  std::string path;
  std::vector<std::string> plugins;
};

/// The flags that say where and how a model runs.
class SessionFlags {
 public:
  void declare(Flags flags);
  /// Loads the runtime. Throws Misuse for a malformed provider.
  SessionOptions options() const;

 private:
  RuntimeFlags runtime_;
  std::vector<std::string> providers_;
  std::vector<std::string> operator_libraries_;
  std::string precision_;
  int threads_ = 0;
  bool fallback_ = false;
  bool strict_ = false;
  bool verify_ = false;
};

/// The values of --precision.
std::vector<std::string> precision_names();

/// On a command line, unlike in the library, a bare name means a file that is here.
std::filesystem::path library_path(const std::string& text);

/// Reads a --provider value. Throws Misuse.
Provider parse_provider(const std::string& text);

/// Warns of a skipped provider or an unused precision, once however many sessions have it.
void warn_of_shortfalls(const Report& report, const std::string& subject = "model");

/// "cuda (12 nodes), cpu (3 nodes)"
std::string describe_providers(const Report& report);
Json to_json(const Report& report);

}  // namespace mortar::cli
