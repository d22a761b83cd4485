#include "fast_cpu/graph/shape_math.hpp"

#include <algorithm>
#include <limits>

namespace mortar::fast_cpu {

namespace {

Index calculate(Arithmetic arithmetic, Index left, Index right) {
  // Unsigned, so that an overflow wraps as the runtime's does.
  const auto a = static_cast<std::uint64_t>(left);
  const auto b = static_cast<std::uint64_t>(right);
  switch (arithmetic) {
    case Arithmetic::add: return static_cast<Index>(a + b);
    case Arithmetic::subtract: return static_cast<Index>(a - b);
    case Arithmetic::multiply: return static_cast<Index>(a * b);
    case Arithmetic::minimum: return std::min(left, right);
    case Arithmetic::maximum: return std::max(left, right);
    case Arithmetic::prelu: return left < 0 ? static_cast<Index>(a * b) : left;
    case Arithmetic::divide: break;
  }
  if (right == 0) throw ShapeError("integer division by zero");
  return right == -1 ? static_cast<Index>(0 - a) : left / right;
}

Dims calculate_all(const Node& node, const std::vector<Dims>& operands) {
  const Dims& first = operands[0];
  Dims result;
  switch (node.op) {
    case Op::shape: return permuted(first, node.axes);
    case Op::concat:
      for (const Dims& part : operands) result.insert(result.end(), part.begin(), part.end());
      return result;
    case Op::slice: {
      if (node.axes.empty()) return first;
      const Range range = clamp_slice(operands[1][0], operands[2][0], std::ssize(first));
      for (Index at = range.begin; at < range.end; at += node.steps[0]) result.push_back(first[at]);
      return result;
    }
    case Op::gather:
      for (const Index index : operands[1]) {
        if (!Range{-std::ssize(first), std::ssize(first)}.contains(index)) {
          throw ShapeError("index " + std::to_string(index) + " is outside " + to_string(first));
        }
        result.push_back(first[index < 0 ? index + std::ssize(first) : index]);
      }
      return result;
    case Op::binary: {
      const Dims& second = operands[1];
      result.resize(broadcast({std::ssize(first)}, {std::ssize(second)})[0]);
      for (std::size_t at = 0; at < result.size(); ++at) {
        result[at] =
            calculate(node.arithmetic, first[at % first.size()], second[at % second.size()]);
      }
      return result;
    }
    default:
      if (node.rank == 0 && first.size() != 1) throw ShapeError("expected a single integer");
      return first;
  }
}

Dims reshape(const Dims& input, const Dims& target, bool allows_zero) {
  const auto mismatch = [&] {
    return ShapeError("cannot reshape " + to_string(input) + " to " + to_string(target));
  };
  Dims result = target;
  Index open_axis = unknown;
  Index nonzero_count = 1;
  for (Index axis = 0; axis < std::ssize(result); ++axis) {
    if (result[axis] == 0 && !allows_zero) {
      if (axis >= std::ssize(input)) throw mismatch();
      result[axis] = input[axis];
    } else if (result[axis] == -1 && open_axis == unknown) {
      open_axis = axis;
      result[axis] = 1;
    }
    if (result[axis] < 0 || result[axis] > std::numeric_limits<Index>::max() / nonzero_count) {
      throw mismatch();
    }
    nonzero_count *= std::max<Index>(result[axis], 1);
  }
  if (open_axis != unknown) {
    // Beside a zero, the runtime works the open size out from the other sizes.
    Index available = 1;
    const bool has_zero = element_count(result) == 0;
    for (const Index size : input) available *= has_zero ? std::max<Index>(size, 1) : size;
    result[open_axis] = available / nonzero_count;
  }
  if (element_count(result) != element_count(input)) throw mismatch();
  return result;
}

}  // namespace

Range clamp_slice(Index start, Index end, Index size) {
  const auto within = [&](Index at) { return std::clamp<Index>(at < 0 ? at + size : at, 0, size); };
  return {within(start), std::max(within(start), within(end))};
}

Dims calculate_integers(const Node& node, const std::vector<Dims>& operands) {
  Dims result = calculate_all(node, operands);
  if (node.type == Type::int32) {
    for (Index& value : result) value = static_cast<std::int32_t>(value);
  }
  return result;
}

Dims reshaped(const Node& node, const std::vector<Dims>& operands) {
  const Dims& input = operands[0];
  if (node.op == Op::reshape) return reshape(input, operands[1], node.allows_zero);
  if (node.op == Op::flatten) {
    return {product(input, 0, node.axes[0]), product(input, node.axes[0], std::ssize(input))};
  }
  const auto is_named = [&](Index axis) { return std::ranges::count(node.axes, axis) > 0; };
  Dims result;
  if (node.op == Op::unsqueeze) {
    auto next = input.begin();
    for (Index axis = 0; axis < node.rank; ++axis) result.push_back(is_named(axis) ? 1 : *next++);
    return result;
  }
  for (Index axis = 0; axis < std::ssize(input); ++axis) {
    if (!is_named(axis)) {
      result.push_back(input[axis]);
    } else if (input[axis] != 1) {
      throw ShapeError("cannot remove an axis of size " + std::to_string(input[axis]));
    }
  }
  return result;
}

}  // namespace mortar::fast_cpu
