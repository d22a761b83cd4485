// Products of floats with weights that are quantised in blocks.

#include "fast_cpu/steps/strip_product.hpp"

namespace mortar::fast_cpu {

namespace {

class WithBlocks : public StripProduct {
 protected:
  WithBlocks(const StripLayer& layer, const BlockStrips& blocks, const Tensor& x)
      : StripProduct(layer, x, nullptr, 1, Type::float32), blocks_(blocks), depth_(x.dims.back()) {
    panel_ = tile_columns;
  }

  Source input(const Call& call, const Piece& piece) const {
    return {call.inputs[0].row(piece.row) + piece.pixels.begin * depth_, depth_};
  }

  const BlockStrips& blocks_;
  Index depth_;  ///< without padding
};

/// Quantises each block of the input to 8 bits, as a MatMulNBits of accuracy level 4 asks.
class BlockProduct final : public WithBlocks {
 public:
  BlockProduct(const StripLayer& layer, const BlockStrips& blocks, const Tensor& x)
      : WithBlocks(layer, blocks, x) {
    tile_rows_ = whole_tiles / 2;
    plan_work(costs::block_product, blocks.depth() + 2 * quad * blocks.blocks);
  }

 private:
  BlockRows left(const Call& call, Index row) const {
    const Index bytes = most_pixels_ * blocks_.depth();
    const BlockRows all{own_scratch<std::int8_t>(call), own_scratch<float>(call, bytes),
                        own_scratch<std::int32_t>(call, bytes) + most_pixels_ * blocks_.blocks};
    return all.from(row, blocks_.blocks, blocks_.block);
  }

  void prepare(const Call& call, const Piece& piece) const override {
    const int zero_point = blocks_.zero_points != nullptr ? 1 : blocks_.usual_zero_point();
    const Source floats = input(call, piece);
    for (Index row = 0; row < piece.pixels.size(); ++row) {
      kernels_.quantised->quantise_blocks(floats.row(row), depth_, blocks_.block, zero_point,
                                          left(call, row));
    }
  }

  void sum(const Call& call, const Piece& /*piece*/, const Tile& tile,
           Finishing& finishing) const override {
    finishing.sum_type = Type::float32;
    kernels_.dots->sum_blocks({tile.pixels.size(), tile.strips, left(call, tile.pixels.begin),
                               blocks_.from(tile.column / strip_columns), tile.ahead,
                               static_cast<float*>(finishing.sums)});
  }
};

/// For a few rows: turns each weight into a float in a register.
class ExpandingProduct final : public WithBlocks {
 public:
  static constexpr Index most_rows = 12;

  ExpandingProduct(const StripLayer& layer, const BlockStrips& blocks, const Tensor& x)
      : WithBlocks(layer, blocks, x) {
    tile_rows_ = x.count() == depth_ ? 1 : 4;
    plan_work(3 * costs::product, bytes_of(Type::float32, blocks.depth()));
  }

 private:
  Target left(const Call& call) const { return {own_scratch<float>(call), blocks_.depth()}; }

  void prepare(const Call& call, const Piece& piece) const override {
    const Index count = piece.pixels.size();
    std::fill_n(left(call).data, round_up(count, tile_rows_) * blocks_.depth(), 0.0F);
    kernels_.copy(input(call, piece), left(call), count, depth_);
  }

  void sum(const Call& call, const Piece& /*piece*/, const Tile& tile,
           Finishing& finishing) const override {
    finishing.sum_type = Type::float32;
    kernels_.quantised->sum_expanded({left(call).row(tile.pixels.begin), blocks_.depth()},
                                     tile_rows_, blocks_.from(tile.column / strip_columns),
                                     tile.strips, static_cast<float*>(finishing.sums));
  }
};

/// For many rows: turns a tile's columns into floats in the cache, once for all the rows.
class PanelProduct final : public WithBlocks {
 public:
  PanelProduct(const StripLayer& layer, const BlockStrips& blocks, const Tensor& x)
      : WithBlocks(layer, blocks, x),
        bytes_(bytes_of(Type::float32, blocks.depth() * tile_columns)) {
    tile_rows_ = whole_tiles;
    plan_work(costs::product, 0, 2 * bytes_);
  }

 private:
  Panels panels_for(const Tile& tile) const {
    return kernels_.plan_panels(depth_, depth_, tile.strips * strip_columns);
  }

  void prepare(const Call& /*call*/, const Piece& /*piece*/) const override {}

  void begin_columns(const Call& call, const Piece& /*piece*/, const Tile& tile,
                     ColumnTerms& /*terms*/) const override {
    auto* plain = own_scratch<float>(call, bytes_);
    kernels_.quantised->expand(blocks_.from(tile.column / strip_columns), tile.strips, plain);
    kernels_.pack(panels_for(tile), plain, tile_columns, 1, nullptr, own_scratch<float>(call));
  }

  void sum(const Call& call, const Piece& piece, const Tile& tile,
           Finishing& finishing) const override {
    finishing.sum_type = Type::float32;
    const Panels panels = panels_for(tile);
    kernels_.multiply({.rows = tile.pixels.size(),
                       .left = {input(call, piece).row(tile.pixels.begin), depth_},
                       .weights = own_scratch<float>(call),
                       .panels = panels,
                       .columns = {0, panels.columns},
                       .output = {static_cast<float*>(finishing.sums), tile_columns}});
  }

  Index bytes_;  ///< of a tile's weights as floats
};

class BlockMethod final : public Method {
 public:
  /// Without a source, the weights are Constant::quantised.
  BlockMethod() = default;
  explicit BlockMethod(BlockSource source)
      : source_(std::move(source)), quantises_input_(source_->quantises_input) {}

  Rates rates() const override {
    const double fetch = costs::weight_fetch * (source_ ? source_->bits + 1 : 8) / 32;
    if (quantises_input_) return {2 * costs::block_product, costs::block_product, fetch, fetch};
    return {costs::runtime_product + 0.1, costs::product + 0.05, fetch, fetch};
  }

  void pack(WeightStore& store, const Weights& weights, Index /*taps*/) override {
    packed_ = source_ ? pack_blocks(store, weights, *source_) : pack_as_one_block(store, weights);
    terms_ = {weights, *packed_};
    source_.reset();
  }

  Tensor multiply(Planner& planner, const Tensor& x, const Geometry* /*geometry*/,
                  std::span<const Tensor> /*others*/) const override {
    const StripLayer layer{planner.kernels(), *packed_, terms_};
    if (quantises_input_) return planner.add<BlockProduct>({x}, layer, packed_->blocks, x);
    if (x.count() <= ExpandingProduct::most_rows * x.dims.back()) {
      return planner.add<ExpandingProduct>({x}, layer, packed_->blocks, x);
    }
    return planner.add<PanelProduct>({x}, layer, packed_->blocks, x);
  }

 private:
  std::optional<BlockSource> source_;
  bool quantises_input_ = false;
  std::shared_ptr<const PackedBlocks> packed_;
  OutputTerms terms_;
};

}  // namespace

std::shared_ptr<Method> block_method(BlockSource source) {
  return std::make_shared<BlockMethod>(std::move(source));
}

std::shared_ptr<Method> expanding_method() { return std::make_shared<BlockMethod>(); }

}  // namespace mortar::fast_cpu
