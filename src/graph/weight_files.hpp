#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "graph/contents.hpp"

namespace mortar::detail {

/// The external data of a graph's embedded models. The result refers to a file by name, as the
/// model did, unless that name would then stand for two files. Those weights are copied in.
class WeightFiles {
 public:
  /// `destination` is the file that the result is saved as, or empty.
  explicit WeightFiles(std::filesystem::path destination) : destination_(std::move(destination)) {}

  /// Call for every model first. Throws if one given as bytes shares a name with another.
  void note(const EmbeddedModel& model);

  /// `body` has fields of the model's GraphProto.
  std::string with_clashing_weights(const EmbeddedModel& model, std::string body) const;

 private:
  std::filesystem::path destination_;
  /// The first file under each name. It is empty for a model that was given as bytes.
  std::map<std::filesystem::path, std::filesystem::path> files_;
  std::set<std::filesystem::path> clashing_;
};

/// The external-data files that a FunctionProto names.
std::set<std::string> files_of_function(std::string_view function);

}  // namespace mortar::detail
