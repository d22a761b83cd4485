#include "fast_cpu/steps/strip_product.hpp"

#include <cmath>

#include "fast_cpu/prefetch.hpp"
#include "fast_cpu/steps/quantisation.hpp"

namespace mortar::fast_cpu {

namespace {

/// Every height of a tile divides this.
constexpr Index whole_strip_tiles = 96;

Dims result_dims(const Tensor& x, const Geometry* geometry, Index channels) {
  if (geometry != nullptr) return geometry->output_dims(channels);
  Dims dims = x.dims;
  dims.back() = channels;
  return dims;
}

void fetch_rows(const std::byte* first, Index pitch, Index rows, Index bytes) {
  for (Index row = 0; row < rows; ++row) {
    for (Index at = 0; at < bytes; at += line_bytes) MORTAR_PREFETCH(first + row * pitch + at);
  }
}

}  // namespace

OutputTerms::OutputTerms(const Weights& weights, const Strips& strips)
    : scales(strips.listed(strips.groups, 0)), bias(scales) {
  for (Index output = 0; output < weights.outputs; ++output) {
    const Index at = strips.listed(output / strips.columns, output % strips.columns);
    scales[at] = weights.scales.empty() ? 1 : weights.scales[output];
    bias[at] = weights.bias[output];
  }
}

StripProduct::StripProduct(const StripLayer& layer, const Tensor& x, const Geometry* geometry,
                           Index inputs, Type result)
    : Step(result_dims(x, geometry, layer.strips.groups * layer.strips.columns), result),
      kernels_(layer.kernels),
      strips_(layer.strips),
      geometry_(geometry != nullptr ? std::optional(*geometry) : std::nullopt),
      pixels_per_row_(std::max<Index>(row_size / dims.back(), 1)),
      tile_rows_(kernels_.dots->tile_rows),
      panel_(tile_columns * strips_.depth <= caches().first / 2
                 ? tile_columns
                 : kernels_.dots->deep_strips * strip_columns),
      terms_(layer.terms),
      channels_(dims.back()),
      input_count_(inputs) {
  weight_floats = strips_.bytes() / Index{sizeof(float)};
}

void StripProduct::plan_work(double cost_per_operation, Index bytes_per_pixel, Index other_bytes) {
  cost += 2.0 * cost_per_operation * rows * pixels_per_row_ * strips_.depth * channels_;

  // Weights that do not stay in the cache need more pixels to repay fetching them.
  const bool stays = strips_.bytes() <= caches().second / 4;
  const Index wanted = (stays ? 1 : 2) * whole_strip_tiles;
  set_band(divide_up(wanted, pixels_per_row_));
  if (pixels_per_row_ == 1) band = round_up(band, whole_strip_tiles);
  most_pixels_ = std::min(3 * whole_strip_tiles,
                          round_up(std::max<Index>(rows, 1) * pixels_per_row_, most_tile_rows));
  scratch = divide_up(common_bytes + most_pixels_ * bytes_per_pixel + other_bytes, sizeof(float));

  // Few bands cannot keep the threads busy, so they are shared out by columns as well.
  constexpr Index enough_bands = 32;
  constexpr double cost_per_part = 5e5;
  const Index panels = divide_up(strips_.columns, panel_);
  const double band_cost =
      std::max(cost / std::max<Index>(band_count(), 1), costs::weight_fetch * weight_floats);
  if (band_count() < enough_bands) {
    cost = std::max(cost, band_cost);
    // Only a band that is a single piece is prepared just once for all its parts.
    const bool is_one_piece =
        std::min(band, rows) * pixels_per_row_ <= most_pixels_ && strips_.groups == 1;
    parts = std::clamp<Index>(band_cost / cost_per_part, 1,
                              std::min(panels, is_one_piece ? panels : 2));
  }
  columns_per_part_ = divide_up(panels, parts) * panel_;
  parts = divide_up(strips_.columns, columns_per_part_);
}

StripProduct* StripProduct::making(Planner& planner, const Tensor& x) {
  return dynamic_cast<StripProduct*>(planner.sole_producer(x));
}

bool StripProduct::is_affine() const {
  return finishing_.step == 0 && residual_input_ == unknown && finishing_.epilogue.does_nothing();
}

std::optional<Tensor> StripProduct::adjust(Adjustment::Kind kind, const Tensor& result,
                                           const Tensor& other) {
  Index stride = 0;
  for (Index axis = 0; axis < result.rank(); ++axis) {
    if (result.dims[axis] == 1 || other.strides[axis] == 0) continue;
    if (result.strides[axis] != 1 || result.dims[axis] != channels_) return std::nullopt;
    stride = other.strides[axis];
  }
  adjustments_.push_back({kind, input_count_++, stride});
  return Tensor{other.storage, other.type, {channels_}, {stride}, other.offset};
}

std::optional<Tensor> StripProduct::add_offsets(Planner& planner, const Tensor& x,
                                                const Tensor& other) {
  StripProduct* step = making(planner, x);
  if (step == nullptr || broadcast(x.dims, other.dims) != x.dims) return std::nullopt;
  const auto offsets = step->adjust(Adjustment::Kind::offset, x, broadcast_to(other, x.dims));
  return offsets ? std::optional(planner.extend(x, *offsets)) : std::nullopt;
}

std::optional<Tensor> StripProduct::cast_to_floats(Planner& planner, const Tensor& x) {
  if (x.type != Type::int32 || making(planner, x) == nullptr) return std::nullopt;
  return planner.retyped(x, Type::float32);
}

std::optional<Tensor> StripProduct::quantise(Planner& planner, const Tensor& x,
                                             const Quantisation& how) {
  StripProduct* step = making(planner, x);
  if (step == nullptr || !std::isnormal(1 / how.scale)) return std::nullopt;
  step->finishing_.output_bytes = how;
  return planner.retyped(x, how.is_signed ? Type::int8 : Type::uint8);
}

std::optional<Tensor> StripProduct::dequantise(Planner& planner, const Tensor& x,
                                               const Quantisation& how) {
  StripProduct* step = making(planner, x);
  if (step == nullptr || x.type == Type::int32) return std::nullopt;
  Finishing& finishing = step->finishing_;
  const Quantisation& stored = finishing.output_bytes;
  const Epilogue& epilogue = finishing.epilogue;
  const bool clamps = epilogue.function == Function::clamp && !epilogue.rescales() &&
                      epilogue.alpha <= epilogue.beta && stored.scale > 0;
  if (finishing.step != 0 || step->residual_input_ != unknown || how.scale == 0 ||
      stored.zero_point != how.zero_point || !(clamps || epilogue.does_nothing())) {
    return std::nullopt;
  }
  // Rounding keeps the order of values, so a clamp before it becomes narrower bounds.
  const auto bound = [&](float given, float otherwise) {
    return clamps ? std::clamp(given / stored.scale, stored.lowest(), stored.highest()) : otherwise;
  };
  finishing.steps = {bound(epilogue.alpha, stored.lowest()),
                     bound(epilogue.beta, stored.highest())};
  finishing.step = how.scale;
  finishing.epilogue = {};
  step->adjustments_.push_back({.kind = Adjustment::Kind::multiply, .number = 1 / stored.scale});
  return planner.retyped(x, Type::float32);
}

bool StripProduct::absorb_epilogue(const Epilogue& epilogue) {
  if (is_affine() && epilogue.is_linear() && std::isfinite(epilogue.scale)) {
    adjustments_.push_back({.kind = Adjustment::Kind::multiply, .number = epilogue.scale});
    if (epilogue.shift != 0) {
      adjustments_.push_back({.kind = Adjustment::Kind::add, .number = epilogue.shift});
    }
    return true;
  }
  return (residual_input_ == unknown || finishing_.residual_first) &&
         append(finishing_.epilogue, epilogue);
}

std::optional<Tensor> StripProduct::absorb(Planner& planner, Arithmetic arithmetic,
                                           const Tensor& result, const Tensor& other) {
  const bool adds = arithmetic == Arithmetic::add;
  if (is_affine() && (adds || arithmetic == Arithmetic::multiply)) {
    auto terms = adjust(adds ? Adjustment::Kind::add : Adjustment::Kind::multiply, result, other);
    if (terms) return terms;
  }
  if (!adds || residual_input_ != unknown || other.repeats()) return std::nullopt;
  residual_input_ = input_count_++;
  finishing_.residual_first = finishing_.epilogue.does_nothing();
  Tensor residual = transposed(other, memory_order(result));
  if (const auto stored = bytes_behind(planner, residual); stored && residual.is_dense()) {
    std::tie(residual, finishing_.residual_bytes) = *stored;
  }
  return planner.reshaped(planner.dense(residual), dims);
}

std::optional<Range> StripProduct::input_rows(Index input, Range wanted) const {
  if (input == 0 && geometry_) return geometry_->down.rows_under(wanted);
  return input == 0 || input == residual_input_ ? std::optional(wanted) : std::nullopt;
}

void StripProduct::run(const Call& call) const {
  if (kernels_.dots->prepare != nullptr) kernels_.dots->prepare();
  const auto is_aligned = [&](Index input) {
    return input == residual_input_ || (input == 0 && !geometry_);
  };
  for_each_stretch(call, is_aligned, [&](Range stretch) {
    const Index pixels = stretch.size() * pixels_per_row_;
    const Index size =
        std::min(round_up(divide_up(pixels, divide_up(pixels, most_pixels_)), whole_strip_tiles),
                 most_pixels_);
    for (Index first = 0; first < pixels; first += size) {
      for (Index group = 0; group < strips_.groups; ++group) {
        const Piece piece{stretch.begin, {first, std::min(first + size, pixels)}, group};
        const Index name = (piece.row * pixels_per_row_ + first) * strips_.groups + group;
        if (call.part == 0 || call.memo != name) prepare(call, piece);
        call.memo = name;
        multiply(call, piece);
      }
    }
  });
}

void StripProduct::list_terms(const Call& call, const Piece& piece, const Tile& tile,
                              ColumnTerms& terms) const {
  const Index listed = strips_.listed(piece.group, tile.column);
  const Index count = std::min(panel_, strips_.columns - tile.column);
  terms = {};
  std::copy_n(&terms_.scales[listed], panel_, terms.scales);
  std::copy_n(&terms_.bias[listed], panel_, terms.bias);
  begin_columns(call, piece, tile, terms);
  for (const Adjustment& adjustment : adjustments_) {
    const Index first = (piece.group * strips_.columns + tile.column) * adjustment.stride;
    if (adjustment.kind == Adjustment::Kind::offset) {
      const auto* offsets = call.inputs[adjustment.input].data<std::uint32_t>() + first;
      for (Index at = 0; at < count; ++at) {
        terms.offsets[at] =
            static_cast<std::int32_t>(terms.offsets[at] + offsets[at * adjustment.stride]);
      }
      continue;
    }
    const float* given = adjustment.input == unknown ? &adjustment.number
                                                     : call.inputs[adjustment.input].data() + first;
    float values[tile_columns];
    std::fill_n(values, tile_columns, *given);
    for (Index at = 0; adjustment.stride != 0 && at < count; ++at) {
      values[at] = given[at * adjustment.stride];
    }
    if (adjustment.kind == Adjustment::Kind::add) {
      for (Index at = 0; at < tile_columns; ++at) terms.bias[at] += values[at];
      continue;
    }
    for (Index at = 0; at < tile_columns; ++at) {
      terms.scales[at] *= values[at];
      // No bias stays none, even times infinity.
      const float scaled = terms.bias[at] * values[at];
      terms.bias[at] = terms.bias[at] == 0 ? 0 : scaled;
    }
  }
}

void StripProduct::multiply(const Call& call, const Piece& piece) const {
  ColumnTerms& terms = *own_scratch<ColumnTerms>(call, -Index{sizeof(ColumnTerms)});
  Finishing finishing = finishing_;
  finishing.sums = call.scratch;
  finishing.terms = &terms;
  finishing.output_type = type;
  const Index size = bytes_of(type);
  const Index residual_size = finishing.residual_bytes ? 1 : sizeof(float);
  finishing.output.pitch = channels_ * size;
  finishing.residual.pitch = channels_ * residual_size;
  std::byte* output = call.output.row<std::byte>(piece.row);
  const std::byte* residual =
      residual_input_ != unknown ? call.inputs[residual_input_].row<std::byte>(piece.row) : nullptr;
  // The processor does not foresee a tile's few lines in each of several rows.
  const bool is_far = channels_ > panel_ && strips_.depth >= 4 * tile_columns;

  const Index pixels = piece.pixels.size();
  const Index tiles = divide_up(pixels, tile_rows_);
  const Index end = std::min((call.part + 1) * columns_per_part_, strips_.columns);
  for (Index column = call.part * columns_per_part_; column < end; column += panel_) {
    finishing.columns = std::min(panel_, end - column);
    Tile tile{.column = column, .strips = divide_up(finishing.columns, strip_columns)};
    list_terms(call, piece, tile, terms);
    // Each tile fetches its share of the next weights, which may be the next layer's.
    const Index panel_bytes = tile.strips * strips_.strip_bytes;
    const std::byte* next = strips_.at(piece.group, column) + panel_bytes;
    const Index share = std::min<Index>(panel_bytes, strips_.memory.end - next) / tiles;
    for (Index first = 0; first < pixels; first += tile_rows_, next += share) {
      tile.pixels = {first, std::min(first + tile_rows_, pixels)};
      tile.ahead = {next, static_cast<std::size_t>(share)};
      const Index offset =
          (piece.pixels.begin + first) * channels_ + piece.group * strips_.columns + column;
      finishing.rows = tile.pixels.size();
      finishing.output.data = output + offset * size;
      if (is_far) {
        fetch_rows(finishing.output.data, finishing.output.pitch, finishing.rows,
                   finishing.columns * size);
      }
      if (residual != nullptr) {
        finishing.residual.data = residual + offset * residual_size;
        if (is_far) {
          fetch_rows(finishing.residual.data, finishing.residual.pitch, finishing.rows,
                     finishing.columns * residual_size);
        }
      }
      sum(call, piece, tile, finishing);
      kernels_.quantised->finish(finishing);
    }
  }
}

}  // namespace mortar::fast_cpu
