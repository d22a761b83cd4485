#include "value/npy_header.hpp"

#include <algorithm>
#include <charconv>
#include <utility>
#include <vector>

#include "model/file_kind.hpp"
#include "support/text.hpp"

namespace mortar::detail {
namespace {

using enum ElementType;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t numpy_max_rank = 64;

constexpr std::pair<ElementType, char> numpy_kinds[] = {
    {boolean, 'b'}, {int8, 'i'},    {int16, 'i'},     {int32, 'i'},      {int64, 'i'},
    {uint8, 'u'},   {uint16, 'u'},  {uint32, 'u'},    {uint64, 'u'},     {float16, 'f'},
    {float32, 'f'}, {float64, 'f'}, {complex64, 'c'}, {complex128, 'c'},
};

/// Reads a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class DictionaryReader {
 public:
  explicit DictionaryReader(std::string_view text) : rest_(text) {}

  NpyHeader read() {
    bool has_shape = false;
    bool has_order = false;
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        read_type();
      } else if (key == "shape") {
        read_shape();
        has_shape = true;
      } else if (key == "fortran_order") {
        header_.fortran_order = take("True");
        if (!header_.fortran_order) expect("False");
        has_order = true;
      } else {
        reject("descr, fortran_order or shape");
      }
      take(",");
    }
    if (header_.item_size == 0 || !has_shape || !has_order)
      reject("descr, fortran_order and shape");
    return header_;
  }

 private:
  [[noreturn]] static void reject(std::string_view wanted) {
    fail(ErrorCode::invalid_data, "has a damaged header: expected ", wanted);
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) reject(concat('"', token, '"'));
  }

  std::string_view quoted() {
    const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) reject("a quoted name");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_shape() {
    std::vector<std::int64_t> sizes;
    expect("(");
    while (!take(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error == std::errc::result_out_of_range) {
        fail(ErrorCode::limit_exceeded, "has a shape whose size overflows");
      }
      if (error != std::errc() || size < 0) reject("a size of zero or more in the shape");
      rest_.remove_prefix(end - rest_.data());
      if (sizes.size() == numpy_max_rank) {
        fail(ErrorCode::limit_exceeded, "has more axes than NumPy's limit of ", numpy_max_rank);
      }
      sizes.push_back(size);
      take("L");  // Python 2 marks long integers.
      take(",");
    }
    try {
      header_.shape = sizes;
    } catch (const Error& error) {
      fail(error.code(), "cannot be read: ", error.what());
    }
  }

  void read_type() {
    if (take("[")) {
      fail(ErrorCode::unsupported, "holds a structured array; save each field as its own array");
    }
    const std::string_view name = quoted();
    std::string_view code = name;
    header_.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.empty()) reject("an element type");
    header_.kind = code[0];
    if (header_.kind == 'O') {
      fail(ErrorCode::unsupported, "holds pickled Python objects, which could run code and are ",
           "never loaded; save array.astype(str) or a numeric type");
    }
    std::uint32_t count = 0;
    const char* end = std::from_chars(code.data() + 1, code.data() + code.size(), count).ptr;
    header_.item_size = std::size_t{count} * (header_.kind == 'U' ? 4 : 1);
    if (end != code.data() + code.size() || count == 0 || header_.type() == undefined) {
      fail(ErrorCode::unsupported, "has the NumPy type \"", name,
           "\", which is not a tensor's; save it as a plain numeric type such as float32");
    }
  }

  std::string_view rest_;
  NpyHeader header_;
};

void require_magic(std::string_view file) {
  if (file.empty()) fail(ErrorCode::invalid_data, "is empty (0 bytes)");
  if (file.starts_with(magic) || magic.starts_with(file)) return;
  if (file.starts_with("PK")) {
    fail(ErrorCode::invalid_data, "is a .npz or other zip archive; unzip it to get its .npy files");
  }
  if (is_git_lfs_pointer(file)) {
    fail(ErrorCode::invalid_data, "is a Git LFS pointer; run \"git lfs pull\"");
  }
  fail(ErrorCode::invalid_data, "is not a .npy file: it lacks NumPy's signature");
}

std::string_view take_header_bytes(std::string_view& file, std::size_t count) {
  if (file.size() < count) fail(ErrorCode::invalid_data, "is truncated inside its header");
  const std::string_view taken = file.substr(0, count);
  file.remove_prefix(count);
  return taken;
}

}  // namespace

char numpy_kind(ElementType type) {
  for (const auto& [known, kind] : numpy_kinds) {
    if (known == type) return kind;
  }
  return 0;
}

ElementType NpyHeader::type() const {
  if (kind == 'U' || kind == 'S') return string;
  for (const auto& [known, letter] : numpy_kinds) {
    if (letter == kind && std::cmp_equal(bit_width(known) / 8, item_size)) return known;
  }
  return undefined;
}

NpyHeader NpyHeader::read(std::string_view& file) {
  require_magic(file);
  const int version = static_cast<unsigned char>(take_header_bytes(file, magic.size() + 2)[6]);
  if (version < 1 || version > 3) {
    fail(ErrorCode::unsupported, "has .npy format version ", version, "; 1 to 3 are known");
  }
  std::size_t length = 0;
  for (int shift = 0; const unsigned char byte : take_header_bytes(file, version == 1 ? 2 : 4)) {
    length |= std::size_t{byte} << shift;
    shift += 8;
  }
  return DictionaryReader(take_header_bytes(file, length)).read();
}

std::string NpyHeader::write() const {
  if (shape.rank() > numpy_max_rank) {
    fail(ErrorCode::limit_exceeded, "NumPy allows ", numpy_max_rank, " axes, got ", shape.rank());
  }
  const char order = item_size == 1 || kind == 'S' ? '|' : '<';
  std::string text = concat("{'descr': '", order, kind, kind == 'U' ? item_size / 4 : item_size,
                            "', 'fortran_order': False, 'shape': (", join(shape, ", "),
                            shape.rank() == 1 ? "," : "", "), }");
  // The data starts at a multiple of 64 bytes, after the signature, version, length and a newline.
  const std::size_t used = magic.size() + 4 + text.size() + 1;
  text.append((64 - used % 64) % 64, ' ');
  text += '\n';
  return concat(magic, '\1', '\0', static_cast<char>(text.size() % 256),
                static_cast<char>(text.size() / 256), text);
}

}  // namespace mortar::detail
