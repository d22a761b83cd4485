#pragma once

#include <string>
#include <vector>

namespace mortar::cli {

/// A program that stands in for this one: it has the standard streams, and gets the signals.
class Child {
 public:
  /// Runs it to its end.
  explicit Child(const std::vector<std::string>& command);

  bool started() const { return started_; }
  /// Its exit code. If a signal ended it, the same one ends this process.
  int end_alike() const;

 private:
  bool started_ = false;
  int status_ = 0;
};

}  // namespace mortar::cli
