#include <array>
#include <charconv>
#include <ostream>

#include <mortar/signature.hpp>

#include "support/text.hpp"

namespace mortar {
using detail::concat;
namespace {

constexpr std::size_t items_at_each_end = 3;
constexpr std::size_t most_items_in_full = 10;

/// Prints `count` items, or the first and last few of many.
template <class PrintItem>
void print_list(std::string& text, std::size_t count, std::string_view separator, PrintItem print) {
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0) text += separator;
    if (count > most_items_in_full && i == items_at_each_end) {
      text += concat("...", separator);
      i = count - items_at_each_end;
    }
    print(i);
  }
}

std::string real(double number) {
  std::array<char, 32> digits{};
  char* end =
      std::to_chars(digits.data(), &digits.back(), number, std::chars_format::general, 6).ptr;
  return {digits.data(), end};
}

template <class T>
std::string complex(std::complex<T> number) {
  return concat(real(number.real()), number.imag() < 0 ? "" : "+", real(number.imag()), 'i');
}

std::string quoted_text(std::string_view text) {
  constexpr std::size_t longest = 80;
  constexpr std::string_view hex = "0123456789abcdef";
  std::string result = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool continues_character = (byte & 0xC0) == 0x80;
    if (result.size() > longest + (continues_character ? 3 : 0)) return result + "\"...";
    if (byte < 0x20 || byte == 0x7F) {
      result += concat("\\x", hex[byte / 16], hex[byte % 16]);
    } else {
      result += concat(letter == '"' || letter == '\\' ? "\\" : "", letter);
    }
  }
  return result + '"';
}

std::string element(const TensorBase& tensor, std::size_t at) {
  switch (tensor.type()) {
    case ElementType::string: return quoted_text(tensor.view<std::string>().data()[at]);
    case ElementType::boolean: return tensor.number_at(at) != 0 ? "true" : "false";
    case ElementType::int64: return concat(tensor.view<std::int64_t>().data()[at]);
    case ElementType::uint64: return concat(tensor.view<std::uint64_t>().data()[at]);
    case ElementType::int32:
    case ElementType::uint32: return concat(static_cast<std::int64_t>(tensor.number_at(at)));
    case ElementType::complex64: return complex(tensor.view<std::complex<float>>().data()[at]);
    case ElementType::complex128: return complex(tensor.view<std::complex<double>>().data()[at]);
    default: return real(tensor.number_at(at));
  }
}

void print_axis(std::string& text, const TensorBase& tensor, std::size_t axis, std::size_t block) {
  const Shape& shape = tensor.shape();
  if (axis == shape.rank()) {
    text += element(tensor, block);
    return;
  }
  const auto count = static_cast<std::size_t>(shape.begin()[axis]);
  const std::string separator =
      axis + 1 == shape.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
  text += '[';
  print_list(text, count, separator,
             [&](std::size_t i) { print_axis(text, tensor, axis + 1, block * count + i); });
  text += ']';
}

void print_contents(std::string& text, const Value& value) {
  if (value.kind() == ValueKind::map) {
    text += '{';
    print_list(text, value.keys().size(), ", ", [&](std::size_t i) {
      text += concat(element(value.keys(), i), ": ", element(value.values(), i));
    });
    text += '}';
  } else {
    text += to_string(value);
  }
}

}  // namespace

std::string to_string(const TensorBase& tensor) {
  std::string text = describe(tensor);
  if (tensor.size() > 0 && tensor.device().host_accessible()) {
    text += tensor.shape().rank() > 1 ? '\n' : ' ';
    print_axis(text, tensor, 0, 0);
  }
  return text;
}

std::string to_string(const Value& value) {
  if (value.kind() == ValueKind::tensor) return to_string(value.tensor());
  std::string text = describe(value);
  if (value.kind() == ValueKind::map) {
    text += ' ';
    print_contents(text, value);
  } else if (value.kind() == ValueKind::sequence && !value.items().empty()) {
    text += '\n';
    print_list(text, value.items().size(), "\n",
               [&](std::size_t i) { print_contents(text, value.items()[i]); });
  }
  return text;
}

std::string to_string(const ValueType& type) {
  const std::string contained = type.contained.empty() ? "?" : to_string(type.contained.front());
  std::string text = "unsupported";
  if (type.kind == ValueKind::sequence) {
    text = concat("sequence<", contained, '>');
  } else if (type.kind == ValueKind::map) {
    text = concat("map<", type.element, ',', contained, '>');
  } else if (type.kind == ValueKind::tensor) {
    text = to_string(type.element);
    if (type.shape) {
      std::vector<std::string> axes;
      for (const Dimension& axis : *type.shape) {
        axes.push_back(axis.is_fixed()       ? concat(axis.size)
                       : axis.symbol.empty() ? "?"
                                             : axis.symbol);
      }
      text += concat('[', detail::join(axes, ","), ']');
    }
  }
  return type.optional ? concat("optional<", text, '>') : text;
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

std::ostream& operator<<(std::ostream& stream, const TensorBase& tensor) {
  return stream << to_string(tensor);
}

std::ostream& operator<<(std::ostream& stream, const Value& value) {
  return stream << to_string(value);
}

}  // namespace mortar
