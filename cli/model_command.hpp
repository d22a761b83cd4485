#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "command.hpp"
#include "json.hpp"
#include "session_flags.hpp"

namespace mortar::cli {

/// What the commands that take a MODEL share.
class ModelCommand : public Command {
 protected:
  void declare_common(Flags flags);

  /// Downloads the model if need be.
  std::filesystem::path fetch_model() const;
  /// An object with the members that every such command prints.
  Json start_json(const Session& session) const;

  std::string model_;
  SessionFlags session_flags_;
  bool json_ = false;
};

/// Loads a model, and warns of the providers skipped.
Session open_session(const std::filesystem::path& model, const SessionOptions& options);

/// The name and type of each value, without its elements.
Json describe_json(const NamedValues& values);
Json describe_json(const NamedValue& value);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// There must be at least one value.
double median(std::vector<double> values);

}  // namespace mortar::cli
