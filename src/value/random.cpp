#include <algorithm>
#include <cstring>
#include <random>

#include <mortar/verification.hpp>

#include "support/named_axes.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace mortar {
using detail::fail;
namespace {

// The engine's output is the same everywhere; the standard distributions' is not.
using Engine = std::mt19937_64;

float unit(Engine& engine) { return std::ldexp(static_cast<float>(engine() >> 40), -24); }

template <class T, class Make>
void fill(AnyTensor& tensor, Make make) {
  std::ranges::generate(tensor.as<T>().data(), [&] { return T(make()); });
}

AnyTensor random_tensor(ElementType type, const Shape& shape, Engine& engine) {
  AnyTensor tensor(type, shape);
  const auto real = [&] { return unit(engine); };
  const auto bit = [&] { return engine() >> 63; };
  using enum ElementType;
  switch (type) {
    case float32: fill<float>(tensor, real); break;
    case float64: fill<double>(tensor, real); break;
    case float16: fill<Float16>(tensor, real); break;
    case bfloat16: fill<BFloat16>(tensor, real); break;
    case float8_e4m3fn: fill<Float8E4M3FN>(tensor, real); break;
    case float8_e4m3fnuz: fill<Float8E4M3FNUZ>(tensor, real); break;
    case float8_e5m2: fill<Float8E5M2>(tensor, real); break;
    case float8_e5m2fnuz: fill<Float8E5M2FNUZ>(tensor, real); break;
    case float8_e8m0: fill<Float8E8M0>(tensor, real); break;
    case complex64: fill<std::complex<float>>(tensor, real); break;
    case complex128: fill<std::complex<double>>(tensor, real); break;
    case boolean: fill<bool>(tensor, bit); break;
    case int16: fill<std::int16_t>(tensor, bit); break;
    case uint16: fill<std::uint16_t>(tensor, bit); break;
    case int32: fill<std::int32_t>(tensor, bit); break;
    case uint32: fill<std::uint32_t>(tensor, bit); break;
    case int64: fill<std::int64_t>(tensor, bit); break;
    case uint64: fill<std::uint64_t>(tensor, bit); break;
    case string: fill<std::string>(tensor, [&] { return std::to_string(engine() % 1000); }); break;
    default:
      std::ranges::generate(tensor.bytes(), [&] { return static_cast<std::byte>(engine()); });
  }
  return tensor;
}

class ShapeChoice {
 public:
  ShapeChoice(std::span<const ValueInfo> inputs, const RandomInputOptions& options)
      : options_(options), named_axes_(detail::sizes_of_named_axes(inputs, options.shapes)) {}

  Shape of(const std::string& name, const ValueType& type) const {
    if (const auto given = options_.shapes.find(name); given != options_.shapes.end()) {
      return given->second;
    }
    std::vector<std::int64_t> sizes;
    for (const Dimension& axis : type.shape.value_or(std::vector<Dimension>{})) {
      sizes.push_back(axis.is_fixed()                     ? axis.size
                      : named_axes_.contains(axis.symbol) ? named_axes_.at(axis.symbol)
                      : sizes.empty()                     ? options_.batch
                                                          : options_.dynamic_size);
    }
    return sizes;
  }

 private:
  const RandomInputOptions& options_;
  std::map<std::string, std::int64_t> named_axes_;
};

Value random_value(const std::string& name, const ValueType& type, const ShapeChoice& shapes,
                   Engine& engine) {
  switch (type.kind) {
    case ValueKind::tensor: return random_tensor(type.element, shapes.of(name, type), engine);
    case ValueKind::sequence:
      return Value::sequence({random_value(name, type.contained.front(), shapes, engine)});
    case ValueKind::map:
      return Value::map(random_tensor(type.element, {1}, engine),
                        random_tensor(type.contained.front().element, {1}, engine));
    case ValueKind::none: break;
  }
  fail(ErrorCode::unsupported, "input \"", name, "\" is sparse or opaque, which is not supported");
}

}  // namespace

NamedValues random_inputs(std::span<const ValueInfo> inputs, const RandomInputOptions& options) {
  std::vector<std::string> names;
  for (const ValueInfo& input : inputs) names.push_back(input.name);
  for (const auto& [name, shape] : options.shapes) {
    if (std::ranges::count(names, name) == 0) {
      fail(ErrorCode::invalid_argument, "a shape is given for \"", name, "\", which is no input; ",
           detail::suggest(name, names, "the inputs"));
    }
  }
  Engine engine(options.seed);
  const ShapeChoice shapes(inputs, options);
  NamedValues values;
  for (const auto& [name, type] : inputs)
    values.set(name, random_value(name, type, shapes, engine));
  return values;
}

}  // namespace mortar
