#pragma once

#include "fast_cpu/steps/run_finder.hpp"

namespace mortar::fast_cpu {

/// What a step with weights is made from. All of it outlives the step.
struct Layer {
  const Kernels& kernels;
  const Weights& weights;
  const PackedWeights& packed;
};

/// A step that ends in a product with packed weights, and so can apply an activation and add a
/// residual on its way out.
class WeightedStep : public Step {
 public:
  WeightedStep(const Layer& layer, Dims output);

  bool absorb_epilogue(const Epilogue& epilogue) override;
  std::optional<Tensor> absorb(Planner& planner, Arithmetic arithmetic, const Tensor& result,
                               const Tensor& other) override;

 protected:
  /// Chooses the bands, and shares them out by panels too if they are few.
  void plan_products();
  /// For `pixels` that start at the call's `row`. The left side remains to be set.
  Product product_for(const Call& call, Index row, Range pixels, Index group) const;
  bool is_residual(const Call& call, Index input) const {
    return has_residual_ && input == std::ssize(call.inputs) - 1;
  }

  const Kernels& kernels_;
  const Weights& weights_;
  const PackedWeights& packed_;
  Index channels_;
  Index pixels_per_row_;
  Index columns_per_part_;
  Epilogue epilogue_;
  bool has_residual_ = false;  ///< as the last input
  bool residual_first_ = false;
};

/// A convolution as one product, whose left side is runs of the input.
class DirectConvolution : public WeightedStep {
 public:
  DirectConvolution(const Layer& layer, const Geometry& geometry, bool plans_products = true);

  std::optional<Range> input_rows(Index input, Range wanted) const override;
  void run(const Call& call) const override;

 protected:
  /// `pixels` count on from the start of `row`, and are contiguous in the output and the residual.
  void convolve(const Call& call, Index row, Range pixels) const;

  Geometry geometry_;
  RunFinder finder_;
};

/// A product along the last axis of a dense tensor.
Tensor multiply_by_weights(Planner& planner, const Layer& layer, const Tensor& input);

// These take and return tensors as Image stores them.

/// By Winograd's method, if that is faster for this size.
std::optional<Tensor> convolve_tiles(Planner& planner, const Layer& layer, const Tensor& input,
                                     const Geometry& geometry);
std::optional<Tensor> convolve_sequence_tiles(Planner& planner, const Layer& layer,
                                              const Tensor& input, const Geometry& geometry);
/// The share of a direct convolution's time that those need at best.
double winograd_share(const Weights& weights, const Windows& windows);
double sequence_winograd_share(const Weights& weights, const Window& window);

Tensor convolve_depthwise(Planner& planner, const Layer& layer, const Image& image);

enum class Pooling : std::uint8_t { maximum, average, average_with_padding };
Tensor pool(Planner& planner, Pooling pooling, const Image& image);

}  // namespace mortar::fast_cpu
