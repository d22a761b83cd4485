#include "fast_cpu/graph/source.hpp"

#include <utility>

#include "fast_cpu/buffer.hpp"

namespace mortar::fast_cpu {

namespace {

template <typename Element, typename List>
List list_of(const Constant& constant) {
  if (constant.count() == 0) return {};
  const Bytes bytes = constant.read();
  const auto* first = reinterpret_cast<const Element*>(bytes.get());
  return List(first, first + constant.count());
}

}  // namespace

std::vector<float> Constant::floats() const { return list_of<float, std::vector<float>>(*this); }

Dims Constant::integers() const {
  return type == Type::int32 ? list_of<std::int32_t, Dims>(*this) : list_of<Index, Dims>(*this);
}

Constant constant_from(Type type, Dims dims, const void* elements) {
  const Buffer copy = Buffer::copy_of(elements, bytes_of(type, element_count(dims)));
  return {type, std::move(dims), [copy] { return copy.bytes(); }};
}

Constant float_constant(Dims dims, const std::vector<float>& values) {
  return constant_from(Type::float32, std::move(dims), values.data());
}

Constant integer_constant(const Dims& values) {
  return constant_from(Type::int64, {std::ssize(values)}, values.data());
}

}  // namespace mortar::fast_cpu
