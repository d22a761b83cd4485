#include "input_file.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include <mortar/tensor_io.hpp>

#include "command.hpp"
#include "convert.hpp"
#include "image/file_kind.hpp"
#include "support/files.hpp"
#include "support/names.hpp"
#include "support/text.hpp"
#include "value_json.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;
using namespace detail;

constexpr std::size_t max_stream_bytes = (std::size_t{1} << 31) - 1;

ProtoMessage message_for(const ValueType& type) {
  if (type.optional) return ProtoMessage::optional;
  if (type.kind == ValueKind::sequence) return ProtoMessage::sequence;
  return type.kind == ValueKind::map ? ProtoMessage::map : ProtoMessage::tensor;
}

NamedValues from_numpy(const AnyTensor& tensor, const ValueInfo& input) {
  const ElementType wanted = input.type.element;
  const bool numpy_lacks_it = wanted >= ElementType::bfloat16;
  return {{input.name, numpy_lacks_it ? convert(tensor, wanted) : tensor}};
}

/// HEIC and AVIF count, so that the decoder can say what to do about them.
bool is_image(std::string_view bytes) {
  return announced_kind(bytes).has_value() || bytes.substr(0, 8).ends_with("ftyp");
}

/// Protobuf has a control character within its first fields. UTF-16 counts, to be refused by name.
bool is_text(std::string_view bytes) {
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ||
         std::ranges::none_of(bytes.substr(0, 4096), is_control);
}

bool starts_as_json(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return start != text.npos && (text[start] == '[' || text[start] == '{');
}

}  // namespace

NamedValues InputReader::read(const std::string& file, const InputTargets& targets) {
  const ValueInfo& input = targets.input;
  const fs::path path = from_utf8(file);
  const std::string extension = lower_case(to_utf8(path.extension()));
  if (extension == ".pb") return {{input.name, load_pb(path, message_for(input.type))}};
  if (extension == ".npy" || extension == ".npz") return from_numpy(load_npy(path), input);
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") {
    const std::string text = read_file(path, "tensor file", max_json_bytes);
    return parse_json(text, file, targets, /*has_lines=*/extension != ".json");
  }

  const std::string name = file == "-" ? "standard input" : file;
  const std::string bytes =
      file == "-" ? read_standard_input() : read_file(path, "input file", max_stream_bytes);
  if (bytes.empty()) fail(ErrorCode::invalid_data, name, " is empty (0 bytes)");
  if (is_image(bytes)) return {{input.name, read_image(bytes, name, input)}};
  const bool is_numpy = bytes.starts_with("\x93NUMPY");
  // A pipe has no extension to go by, so there any text is JSON, and anything else is protobuf.
  const bool is_bare = extension.empty();
  if (!is_numpy && is_text(bytes) && (is_bare || starts_as_json(bytes))) {
    return parse_json(bytes, name, targets);
  }
  if (!is_numpy && !is_bare) {
    fail(ErrorCode::unsupported, "cannot tell the format of ", name,
         "; an input is an image, JSON Lines, or a .npy, .pb or .json file");
  }
  try {
    const auto contents = std::as_bytes(std::span(bytes));
    if (is_numpy) return from_numpy(parse_npy(contents), input);
    return {{input.name, parse_pb(contents, message_for(input.type))}};
  } catch (const Error& error) {
    fail(error.code(), "cannot read ", name,
         is_numpy ? ": " : ", which is no image, JSON or NumPy array, as protobuf: ", error.what());
  }
}

std::string InputReader::read_standard_input() {
  if (std::exchange(has_read_standard_input_, true)) throw Misuse("standard input is given twice");
#ifdef _WIN32
  _setmode(_fileno(stdin), _O_BINARY);
#endif
  constexpr std::size_t chunk = 1 << 20;
  std::string bytes;
  for (std::size_t count = chunk; count == chunk;) {
    const std::size_t filled = bytes.size();
    if (filled > max_stream_bytes) {
      fail(ErrorCode::limit_exceeded, "standard input is larger than the limit of ",
           max_stream_bytes, " bytes");
    }
    bytes.resize(filled + chunk);
    count = std::fread(bytes.data() + filled, 1, chunk, stdin);
    bytes.resize(filled + count);
  }
  if (std::ferror(stdin) != 0) fail(ErrorCode::io, "cannot read standard input");
  return bytes;
}

AnyTensor InputReader::read_image([[maybe_unused]] std::string_view bytes, const std::string& name,
                                  [[maybe_unused]] const ValueInfo& input) {
  has_read_image_ = true;
#ifdef MORTAR_HAS_IMAGE
  return image_as_input(bytes, name, input, preprocess_);
#else
  fail(ErrorCode::unsupported, name, " is an image, and this build of Mortar has no image library");
#endif
}

}  // namespace mortar::cli
