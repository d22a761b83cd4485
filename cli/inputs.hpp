#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <mortar/session.hpp>

#include "command.hpp"

namespace mortar::cli {

/// The flags that give a model its inputs.
class InputFlags {
 public:
  void declare(Flags flags);

  bool has_shapes() const { return !shapes_.empty(); }
  bool asks_for_random() const { return random_ || has_shapes(); }

  /// The inputs that come from files.
  NamedValues load(const Session& session) const;

  /// The same as several sets: each repeat of an input adds one, and one given once is in all.
  std::vector<NamedValues> load_samples(const Session& session) const;

  /// `given`, with every other input made up: one set for each time that --shape names an input.
  /// Dynamic axes that neither fixes take their sizes from `sizes`.
  std::vector<NamedValues> complete(const Session& session, const NamedValues& given,
                                    RandomInputOptions sizes = {}) const;
  /// The same, for a command that runs one set.
  NamedValues complete_once(const Session& session, const NamedValues& given) const;

 private:
  std::vector<std::string> files_;
  std::string preprocess_;
  std::vector<std::string> shapes_;
  bool random_ = false;
  int seed_ = 0;
};

/// Throws if there is no such input, with the nearest name. `source` says who asked for it.
const ValueInfo& find_input(const std::vector<ValueInfo>& inputs, std::string_view name,
                            std::string_view source);

/// "image float32[1,3,48,320], mask int64[1,8]"
std::string describe_inputs(const NamedValues& inputs);

}  // namespace mortar::cli
