// The importer's rules for operators on images. It declines invalid nodes too, so that the user
// gets the runtime's own message.

#include <algorithm>
#include <utility>

#include "fast_cpu/graph/importer.hpp"

namespace mortar::fast_cpu {

namespace {

/// Keeps every product of a window's fields and an image's size within an Index.
constexpr Index largest_window_field = 1 << 16;

bool all_within(const Dims& values, std::size_t count, Index least) {
  return values.size() == count && std::ranges::all_of(values, [&](Index value) {
           return value >= least && value <= largest_window_field;
         });
}

std::optional<Coordinates> coordinates_named(const std::string& name) {
  if (name == "asymmetric") return Coordinates::asymmetric;
  if (name == "half_pixel") return Coordinates::half_pixel;
  if (name == "pytorch_half_pixel") return Coordinates::pytorch_half_pixel;
  if (name == "align_corners") return Coordinates::align_corners;
  return std::nullopt;
}

std::optional<Sampling> sampling_named(const std::string& mode, const std::string& rounding) {
  if (mode == "linear") return Sampling::linear;
  if (mode != "nearest") return std::nullopt;
  if (rounding == "floor") return Sampling::floor;
  if (rounding == "ceil") return Sampling::ceil;
  if (rounding == "round_prefer_floor") return Sampling::round_down;
  if (rounding == "round_prefer_ceil") return Sampling::round_up;
  return std::nullopt;
}

}  // namespace

Importer::Result Importer::image_operand() {
  if (!current_->has_input(0)) return std::nullopt;
  const Index value = current_->inputs[0];
  if (find(value) == nullptr && source_.values[value].type != Type::float32) return std::nullopt;
  const NodeId id = node_for(value);
  if (graph_[id].rank == unknown) graph_[id].rank = 4;
  return graph_[id].rank == 4 ? Result(id) : std::nullopt;
}

bool Importer::read_windows(Node& node, const Dims& size) const {
  const Dims strides = current_->get("strides", Dims{1, 1});
  const Dims dilations = current_->get("dilations", Dims{1, 1});
  const Dims pads = current_->get("pads", Dims{0, 0, 0, 0});
  const auto mode = current_->get<std::string>("auto_pad", "NOTSET");
  const bool rounds_up = current_->get<Index>("ceil_mode", 0) != 0;
  if (!all_within(size, 2, 1) || !all_within(strides, 2, 1) || !all_within(dilations, 2, 1) ||
      !all_within(pads, 4, 0) || current_->get("kernel_shape", size) != size) {
    return false;
  }
  Padding padding = Padding::given;
  if (mode == "SAME_UPPER") {
    padding = Padding::same_upper;
  } else if (mode == "SAME_LOWER") {
    padding = Padding::same_lower;
  } else if (mode != "NOTSET" && mode != "VALID") {
    return false;
  }
  if (mode != "NOTSET" && (rounds_up || pads != Dims{0, 0, 0, 0})) return false;
  for (const Index axis : {0, 1}) {
    // Versions of the runtime disagree about these.
    if (padding != Padding::given && (dilations[axis] > 1 || strides[axis] > size[axis] + 1)) {
      return false;
    }
    node.windows[axis] = {size[axis],     strides[axis], dilations[axis], pads[axis],
                          pads[2 + axis], padding,       rounds_up};
  }
  return true;
}

bool Importer::read_bias(Weights& weights) {
  if (!current_->has_input(2)) {
    weights.bias.assign(weights.outputs, 0);
    return true;
  }
  const auto bias = constant_floats(2);
  if (std::ssize(bias) != weights.outputs) return false;
  const Dims& dims = constant(2, Type::float32)->dims;
  weights.bias.assign(bias.begin(), bias.end());
  return dims.size() == 1 || (dims.size() == 2 && dims[0] == 1 && current_->op == "Gemm");
}

Importer::Result Importer::conv() {
  const SourceValue* filter = constant(1, Type::float32);
  if (filter == nullptr || filter->rank != 4 || element_count(filter->dims) == 0) {
    return std::nullopt;
  }
  const Result input = image_operand();
  if (!input) return std::nullopt;
  Node node = following(Op::conv, *input);
  node.dims = source_.values[current_->outputs[0]].dims;
  node.weights = {.data = constant_floats(1).data(),
                  .outputs = filter->dims[0],
                  .inputs = filter->dims[1],
                  .groups = current_->get<Index>("group", 1)};
  if (node.weights.groups < 1 || node.weights.outputs % node.weights.groups != 0 ||
      !read_windows(node, {filter->dims[2], filter->dims[3]}) || !read_bias(node.weights)) {
    return std::nullopt;
  }
  return emit(std::move(node));
}

Importer::Result Importer::conv_transpose() {
  const SourceValue* filter = constant(1, Type::float32);
  if (filter == nullptr || filter->rank != 4 || element_count(filter->dims) == 0 ||
      current_->get<Index>("group", 1) != 1 || current_->attributes.contains("output_shape")) {
    return std::nullopt;
  }
  const Result input = image_operand();
  if (!input) return std::nullopt;
  Node node = following(Op::conv_transpose, *input);
  node.weights = {.data = constant_floats(1).data(),
                  .outputs = filter->dims[1],
                  .inputs = filter->dims[0],
                  .inputs_first = true};
  const Dims extra = current_->get("output_padding", Dims{0, 0});
  if (!read_windows(node, {filter->dims[2], filter->dims[3]}) || !read_bias(node.weights) ||
      !all_within(extra, 2, 0)) {
    return std::nullopt;
  }
  for (const Index axis : {0, 1}) {
    Window& window = node.windows[axis];
    if (window.padding != Padding::given || window.dilation != 1 || window.size < window.stride ||
        extra[axis] >= window.stride) {
      return std::nullopt;
    }
    window.pad_after -= extra[axis];
  }
  return emit(std::move(node));
}

Importer::Result Importer::pool(Op op) {
  Node node{.op = op, .rank = 4};
  if (!read_windows(node, current_->get("kernel_shape", Dims()))) return std::nullopt;
  node.counts_padding = current_->get<Index>("count_include_pad", 0) != 0;
  for (const Window& window : node.windows) {
    if (window.dilation != 1 || std::max(window.pad_before, window.pad_after) >= window.size ||
        (window.rounds_up && node.counts_padding) ||
        (window.padding != Padding::given && window.stride > window.size)) {
      return std::nullopt;
    }
  }
  const Result input = image_operand();
  if (!input) return std::nullopt;
  node.inputs = {*input};
  return emit(std::move(node));
}

Importer::Result Importer::global_average() {
  const Result input = float_operand(0);
  if (!input || graph_[*input].rank != 4) return std::nullopt;
  Node node = following(Op::mean, *input);
  node.axes = {2, 3};
  return emit(std::move(node));
}

Importer::Result Importer::resize() {
  const SourceNode& source = *current_;
  const bool is_early = source.version < 11;
  const auto coordinates = coordinates_named(source.get<std::string>(
      "coordinate_transformation_mode", is_early ? "asymmetric" : "half_pixel"));
  const auto sampling = sampling_named(
      source.get<std::string>("mode", "nearest"),
      source.get<std::string>("nearest_mode", is_early ? "floor" : "round_prefer_floor"));
  const Result input = float_operand(0);
  if (!input || graph_[*input].rank != 4 || !coordinates || !sampling ||
      source.attributes.contains("axes") || source.get<Index>("antialias", 0) != 0 ||
      source.get<Index>("exclude_outside", 0) != 0 ||
      source.get<std::string>("keep_aspect_ratio_policy", "stretch") != "stretch") {
    return std::nullopt;
  }
  Node node = following(Op::resize, *input);
  node.resampling = {*coordinates, *sampling};

  const auto scales = constant_floats(is_early ? 1 : 2);
  if (scales.size() == 4 && !source.has_input(3)) {
    const float least = is_early ? 1 : 1.0F / largest_window_field;
    const auto is_usable = [&](float s) { return s >= least && s <= largest_window_field; };
    if (scales[0] != 1 || scales[1] != 1 || !std::ranges::all_of(scales, is_usable)) {
      return std::nullopt;
    }
    node.resampling.scales = {scales[2], scales[3]};
    return emit(std::move(node));
  }
  const auto sizes = integer_list("sizes", 3);
  const Dims& known = source_.values[source.inputs[0]].dims;
  if (!sizes || !all_within(*sizes, 4, 1) || !scales.empty() || known.size() != 4 ||
      known[0] != (*sizes)[0] || known[1] != (*sizes)[1]) {
    return std::nullopt;
  }
  node.resampling.sizes = {(*sizes)[2], (*sizes)[3]};
  return emit(std::move(node));
}

}  // namespace mortar::fast_cpu
