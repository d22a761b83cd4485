#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include <mortar/tensor_io.hpp>

#include "model/mapped_file.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"
#include "value/npy_header.hpp"

namespace mortar {
namespace {

using namespace detail;

static_assert(std::endian::native == std::endian::little);

/// Nothing if `text` is not UTF-8.
std::optional<std::u32string> to_utf32(std::string_view text) {
  constexpr char32_t invalid = 0x110000;
  std::u32string codes = decode_utf8(text, invalid);
  if (codes.find(invalid) != std::u32string::npos) return std::nullopt;
  return codes;
}

/// Copies column-major items into row-major order.
void transpose(const NpyHeader& header, std::string_view source, char* target) {
  const std::span<const std::int64_t> sizes(header.shape.begin(), header.shape.end());
  std::vector<std::size_t> strides;
  std::size_t stride = header.item_size;
  for (const std::int64_t size : sizes) {
    strides.push_back(stride);
    stride *= size;
  }
  std::vector<std::int64_t> index(sizes.size());
  std::size_t offset = 0;
  for (std::size_t item = 0; item < header.shape.element_count(); ++item) {
    std::memcpy(target + item * header.item_size, &source[offset], header.item_size);
    for (std::size_t axis = sizes.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < sizes[axis]) break;
      offset -= strides[axis] * sizes[axis];
      index[axis] = 0;
    }
  }
}

/// Copies the items into `target` in row-major, little-endian order.
void copy_items(const NpyHeader& header, std::string_view data, char* target) {
  if (header.fortran_order) {
    transpose(header, data, target);
  } else {
    std::ranges::copy(data, target);
  }
  if (!header.big_endian || header.kind == 'S') return;
  const std::size_t word = header.kind == 'U' ? 4 : header.item_size / (header.kind == 'c' ? 2 : 1);
  for (char* start = target; start != target + data.size(); start += word) {
    std::reverse(start, start + word);
  }
}

std::string decode_utf32(std::string_view item) {
  std::string text;
  for (std::size_t offset = 0; offset < item.size(); offset += sizeof(char32_t)) {
    char32_t code = 0;
    std::memcpy(&code, item.data() + offset, sizeof code);
    if (!is_character(code)) fail(ErrorCode::invalid_data, "holds text that is not Unicode");
    append_utf8(text, code);
  }
  return text;
}

AnyTensor read_strings(const NpyHeader& header, std::string_view data) {
  std::string items(data.size(), '\0');
  copy_items(header, data, items.data());
  Tensor<std::string> tensor(header.shape);
  for (std::size_t offset = 0; std::string& text : tensor.data()) {
    const std::string_view item = std::string_view(items).substr(offset, header.item_size);
    text = header.kind == 'U' ? decode_utf32(item) : std::string(item);
    text.erase(text.find_last_not_of('\0') + 1);
    offset += header.item_size;
  }
  return tensor;
}

AnyTensor read_array(std::string_view file) {
  const NpyHeader header = NpyHeader::read(file);
  const std::size_t count = header.shape.element_count();
  if (count > file.size() / header.item_size) {
    fail(ErrorCode::invalid_data, "is truncated: ", header.type(), header.shape, " needs ", count,
         " items of ", header.item_size, " bytes, and it has ", file.size(), " bytes of data");
  }
  if (file.size() > count * header.item_size) {
    fail(ErrorCode::invalid_data, "has ", file.size() - count * header.item_size,
         " bytes after its ", header.type(), header.shape,
         ": it is damaged, or holds several arrays");
  }
  if (header.type() == ElementType::string) return read_strings(header, file);

  AnyTensor tensor(header.type(), header.shape);
  const std::span<char> target(static_cast<char*>(tensor.raw_data()), file.size());
  copy_items(header, file, target.data());
  if (tensor.is<bool>()) {
    for (char& flag : target) flag = static_cast<char>(flag != 0);
  }
  return tensor;
}

AnyTensor parse(std::string_view file, const std::string& subject) {
  try {
    return read_array(file);
  } catch (const Error& error) {
    fail(error.code(), subject, ' ', error.what());
  }
}

/// Pads each item to the longest, as NumPy stores text.
template <class Text>
void save_padded(const std::filesystem::path& path, const Shape& shape, char kind,
                 std::span<const Text> items) {
  std::size_t width = 1;
  for (const Text& item : items) width = std::max(width, item.size());
  const std::size_t item_size = width * sizeof(typename Text::value_type);
  // A tensor, so that running out of memory is reported as it is everywhere else.
  Tensor<std::uint8_t> padded(
      {static_cast<std::int64_t>(items.size()), static_cast<std::int64_t>(item_size)});
  char* const start = static_cast<char*>(padded.raw_data());
  for (std::size_t offset = 0; const Text& item : items) {
    std::memcpy(start + offset, item.data(), std::span(item).size_bytes());
    offset += item_size;
  }
  const NpyHeader header{.kind = kind, .item_size = item_size, .shape = shape};
  write_file(path, {header.write(), {start, padded.size()}});
}

void save_strings(const std::filesystem::path& path, const TensorView<const std::string>& tensor) {
  std::vector<std::u32string> texts;
  for (const std::string& item : tensor.data()) {
    if (item.ends_with('\0')) {
      fail(ErrorCode::unsupported, "cannot save ", path,
           ": a string ends in a NUL byte, which .npy would drop");
    }
    if (auto text = to_utf32(item)) texts.push_back(std::move(*text));
  }
  if (texts.size() == tensor.size()) {
    save_padded<std::u32string>(path, tensor.shape(), 'U', texts);
  } else {
    save_padded(path, tensor.shape(), 'S', tensor.data());
  }
}

template <class Wide>
AnyTensor widen(const TensorBase& tensor) {
  Tensor<Wide> wide(tensor.shape());
  for (std::size_t position = 0; Wide& value : wide.data()) {
    value = static_cast<Wide>(tensor.number_at(position++));
  }
  return wide;
}

}  // namespace

AnyTensor load_npy(const std::filesystem::path& path) {
  return parse(MappedFile(path, "tensor file").bytes(), to_utf8(path));
}

AnyTensor parse_npy(std::span<const std::byte> bytes) {
  return parse({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, "the .npy data");
}

void save_npy(const std::filesystem::path& path, const TensorBase& tensor) {
  switch (tensor.type()) {
    case ElementType::string: return save_strings(path, tensor.view<std::string>());
    case ElementType::int2:
    case ElementType::int4: return save_npy(path, widen<std::int8_t>(tensor));
    case ElementType::uint2:
    case ElementType::uint4: return save_npy(path, widen<std::uint8_t>(tensor));
    default: break;
  }
  const NpyHeader header{.kind = numpy_kind(tensor.type()),
                         .item_size = static_cast<std::size_t>(bit_width(tensor.type()) / 8),
                         .shape = tensor.shape()};
  if (header.kind == 0) return save_npy(path, widen<float>(tensor));
  const std::span<const std::byte> data = tensor.bytes();
  write_file(path, {header.write(), {reinterpret_cast<const char*>(data.data()), data.size()}});
}

}  // namespace mortar
