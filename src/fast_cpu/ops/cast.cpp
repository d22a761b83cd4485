#include <limits>

#include "fast_cpu/graph/importer.hpp"
#include "fast_cpu/steps/elementwise.hpp"
#include "fast_cpu/steps/strip_product.hpp"

namespace mortar::fast_cpu {

namespace {

constexpr std::initializer_list<Type> castable{Type::float32, Type::int64, Type::int32,
                                               Type::int8,    Type::uint8, Type::boolean};

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    // C++ leaves a float that does not fit undefined. This is what stock gives on x64.
    using Wide = std::conditional_t<sizeof(To) == 8, std::int64_t, std::int32_t>;
    constexpr Wide lowest = std::numeric_limits<Wide>::lowest();
    constexpr auto bound = static_cast<From>(lowest);
    return static_cast<To>(value > bound && value < -bound ? static_cast<Wide>(value) : lowest);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
  }
}

class Cast final : public Operator {
 public:
  explicit Cast(Type target) : target_(target) {}

  Tensors plan(Planner& planner, const Tensors& inputs) const override {
    if (target_ == Type::float32) {
      if (auto made = StripProduct::cast_to_floats(planner, inputs[0])) return {*made};
    }
    // A truth value from outside may be any byte.
    const Type source = inputs[0].type == Type::boolean ? Type::uint8 : inputs[0].type;
    return {with_type(source, [&]<typename From>(From) {
      return with_type(target_, [&]<typename To>(To) {
        return map_elements<To, From>(planner, target_, inputs,
                                      [](From value) { return convert<To>(value); });
      });
    })};
  }

  Estimate estimate(std::span<const Guess> inputs) const override {
    return in_passes(inputs[0], 1, 3);
  }

 private:
  Type target_;
};

}  // namespace

void add_cast_rules(Rules& rules) {
  rules["Cast"] = [](Import& import) -> Values {
    const ValueId x = import.input(0, castable);
    const Type written = type_from_onnx(import.get<Index>("to", 0));
    const Type target = written == Type::float16 ? Type::float32 : written;
    if (std::ranges::count(castable, target) == 0) {
      Import::decline("fast-cpu does not cast to " + std::string(name_of(target)));
    }
    const ValueId cast = target == import.type_of(x) ? x : import.emit(Cast(target), {x}, target);
    return {import.in_precision(cast, written)};
  };
}

}  // namespace mortar::fast_cpu
