#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <mortar/value.hpp>

#include "command.hpp"
#include "json.hpp"

namespace mortar::cli {

/// The flags that turn a classifier's scores into a list of its best classes.
class TopFlags {
 public:
  struct Class {
    /// Its position, or its key in a map. A key that is text is the label instead.
    std::optional<std::int64_t> index;
    std::string label;
    double score = 0;
  };
  /// The best classes of each row of an output.
  using Rankings = std::vector<std::vector<Class>>;

  void declare(Flags flags);
  /// Before the run, so that a bad file costs no work.
  void load_labels();

  /// One entry for each output, which is empty unless it holds the scores of classes. With --top,
  /// it is an error if none does.
  std::vector<Rankings> rank(const NamedValues& outputs) const;

 private:
  int count_ = 0;
  std::string source_;
  std::vector<std::string> labels_;
};

std::string rankings_text(const TopFlags::Rankings& rankings);
Json rankings_json(const TopFlags::Rankings& rankings);

}  // namespace mortar::cli
