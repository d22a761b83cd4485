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
  return with_type(type, [&]<typename Element>(Element) { return list_of<Element, Dims>(*this); });
}

Constant dequantised(const std::shared_ptr<const Quantised>& quantised) {
  const Constant& integers = *quantised->integers;
  const auto read = [quantised, &integers] {
    const Index count = integers.count();
    const Buffer floats = Buffer::of_floats(count);
    const Bytes elements = integers.read();
    const Dims& dims = integers.dims;
    const Index run =
        quantised->is_uniform() ? count : product(dims, quantised->axis + 1, std::ssize(dims));
    with_type(integers.type, [&]<typename Element>(Element) {
      const auto* from = reinterpret_cast<const Element*>(elements.get());
      for (Index first = 0; first < count; first += run) {
        const Index place = run == count ? 0 : first / run % dims[quantised->axis];
        const float scale = quantised->scale(place);
        const Index zero_point = quantised->zero_point(place);
        for (Index at = first; at < first + run; ++at) {
          floats.data()[at] = static_cast<float>(from[at] - zero_point) * scale;
        }
      }
    });
    return floats.bytes();
  };
  return {Type::float32, integers.dims, read, quantised->name, quantised};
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
