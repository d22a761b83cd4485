#pragma once

#include <span>
#include <string>
#include <vector>

#include <mortar/signature.hpp>

namespace mortar::cli {

/// What a file may give values to.
struct InputTargets {
  /// The input that the file is, if it holds one tensor or image.
  const ValueInfo& input;
  /// Those that a table has to fill.
  std::span<const ValueInfo> open;
  /// Those that an object may name.
  const std::vector<ValueInfo>& all;
};

/// Reads the files of --input, each by its extension or else by its content.
class InputReader {
 public:
  /// `preprocess` is the value of that flag.
  explicit InputReader(std::string preprocess) : preprocess_(std::move(preprocess)) {}

  /// The file "-" is standard input.
  NamedValues read(const std::string& file, const InputTargets& targets);

  bool has_read_image() const { return has_read_image_; }

 private:
  std::string read_standard_input();
  AnyTensor read_image(std::string_view bytes, const std::string& name, const ValueInfo& input);

  std::string preprocess_;
  bool has_read_image_ = false;
  bool has_read_standard_input_ = false;
};

/// An image file as `input`, in the way that --preprocess names.
AnyTensor image_as_input(std::string_view bytes, const std::string& name, const ValueInfo& input,
                         const std::string& way);

}  // namespace mortar::cli
