#pragma once

#include <span>
#include <string_view>

#include "fast_cpu/basics.hpp"

namespace mortar::fast_cpu {

/// Rows of consecutive floats, `pitch` floats apart.
template <typename Float>
struct Strided {
  Float* data = nullptr;
  Index pitch = 0;

  Float* row(Index index) const { return data + index * pitch; }
};
using Source = Strided<const float>;
using Target = Strided<float>;

/// How the right side of a product is packed: as panels of neighbouring columns, each stored
/// depth by depth and padded with zeros to whole vectors.
struct Panels {
  Index depth = 0;
  Index columns = 0;
  Index width = 0;  ///< of every panel but the last
  /// The last panel would end in half a vector, so it holds two depths at a time instead: columns
  /// take two neighbouring lanes, and no lane is wasted.
  bool paired = false;
  Index size = 0;  ///< in floats

  /// The panel that starts at `column`, as a matrix of its own.
  constexpr Panels at(Index column) const {
    if (column + width < columns) return {depth, width, width, false, depth * width};
    return {depth, columns - column, width, paired, size - depth * column};
  }
};

/// `output = epilogue(left * weights + bias)`, with an optional residual added on either side of
/// the epilogue.
struct Product {
  Index rows = 0;
  Source left;
  /// For a convolution, in place of `left`: row `r` is the `taps` equal runs of floats that start
  /// at `runs[tap * rows + r]`.
  const float* const* runs = nullptr;
  Index taps = 1;
  Index run_offset = 0;            ///< added to every run, for a group of channels
  const float* padding = nullptr;  ///< the run that holds zeros, which may be skipped

  const float* weights = nullptr;
  std::span<const float> ahead;  ///< optional: what to start fetching during the last weights
  Panels panels;
  Range columns;                ///< to compute, starting on a panel
  const float* bias = nullptr;  ///< optional
  const float* gate = nullptr;  ///< optional: multiplies each column, right after the bias
  Source residual;
  bool residual_first = false;
  Epilogue epilogue;
  Target output;
  bool is_far = false;  ///< the output and the residual are not in the cache
};

/// The horizontal geometry of a sliding window over channels-last rows.
struct Slide {
  Index channels = 0;
  Index input_width = 0;
  Index output_width = 0;
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad = 0;
};

/// One output row of a depthwise convolution or a pooling, from the input rows that exist.
struct WindowRow {
  Slide slide;
  const float* const* inputs = nullptr;
  Index input_count = 0;
  const float* weights = nullptr;  ///< [input row][tap][channel]; for pooling, a factor per pixel
  const float* bias = nullptr;
  Epilogue epilogue;
  float* output = nullptr;
};

/// Neighbouring tiles of a Winograd convolution, in one row of tiles. A tile of `size` x `size`
/// outputs has `(size + 2)^2` planes in the transformed domain, each a matrix [tile][channel].
struct WinogradTiles {
  Index size = 0;  ///< 2 or 4
  Index count = 0;
  Index channels = 0;
  Index first_x = 0;
  Index width = 0;  ///< of the image
  Target planes;
};

struct WinogradOutput {
  float* rows[4] = {};  ///< null where a row is not wanted
  const float* residuals[4] = {};
  Index pitch = 0;   ///< between their pixels
  Index height = 0;  ///< the rows that lie within the image
  bool residual_first = false;
  const float* bias = nullptr;
  Epilogue epilogue;
  /// For each tile, is told whether an output is so much smaller than another that their shared
  /// rounding errors matter, or one is not finite.
  bool* is_spoilt = nullptr;
};

/// Winograd's F(outputs, taps), along one axis or both.
struct WinogradScheme {
  Index outputs = 0;
  Index taps = 0;
  bool is_square = false;

  constexpr Index span() const { return outputs + taps - 1; }
};

/// The outputs in a tile of a sequence.
constexpr Index sequence_tile = 4;

/// Neighbouring tiles of a Winograd convolution along a sequence. A cycle is as many tiles as the
/// dilation, each one position after the last. Each plane is a matrix [tile][phase][channel].
struct SequenceTiles {
  Index taps = 0;  ///< 2 to 5
  Index cycles = 0;
  Index dilation = 1;
  Index phases = 1;  ///< the stride
  Index channels = 0;
  Index pitch = 0;  ///< between a plane's rows
  Target planes;
};

/// Positions count from the first tile's.
struct SequenceOutput {
  float* const* rows = nullptr;  ///< by position, where it is wanted
  const float* const* residuals = nullptr;
  Range wanted;
  Index length = 0;  ///< to the end of the sequence
  Index first_channel = 0;
  bool residual_first = false;
  const float* bias = nullptr;
  Epilogue epilogue;
  bool* is_spoilt = nullptr;  ///< as in WinogradOutput
};

/// Rows to be normalised, each on its own.
struct NormalisedRows {
  const float* input = nullptr;
  bool centres = true;
  float epsilon = 0;
  const float* scale = nullptr;  ///< optional, as is the shift
  const float* shift = nullptr;
  float* output = nullptr;
};

/// An operand of element-wise arithmetic. One that `repeats` has a single value for each row.
struct Operand {
  Source values;
  bool repeats = false;
};

/// Truth values, laid out as an Operand is.
struct Mask {
  Strided<const std::uint8_t> values;
  bool repeats = false;
};

/// Rows of floats or of halves that are read where they lie, since packing would not repay.
struct CachedRows {
  const void* data = nullptr;
  Index pitch = 0;  ///< in elements
  Index count = 0;
  Index size = 0;  ///< of each
  bool are_halves = false;
};

struct QuantisedKernels;

/// The inner loops, compiled once for each instruction set. Results do not depend on how the rows
/// or columns of a job are split between calls.
struct Kernels {
  std::string_view name;
  Index lanes = 0;
  const DotKernels* dots = nullptr;
  const QuantisedKernels* quantised = nullptr;

  /// `run` is the length of the left side's runs: the depth, for a plain matrix.
  Panels (*plan_panels)(Index depth, Index run, Index columns);
  /// Packs `weights[k * depth_stride + n * column_stride] * scales[n]`; the scales are optional.
  void (*pack)(const Panels& panels, const float* weights, Index depth_stride, Index column_stride,
               const float* scales, float* packed);
  void (*multiply)(const Product& product);

  /// Takes neighbouring rows together, while the inputs that they share are in the nearest cache.
  void (*depthwise)(const WindowRow* rows, Index count);
  void (*max_pool)(const WindowRow& row);
  void (*average_pool)(const WindowRow& row);

  /// `rows` holds `size + 2` input rows, null where they are padding.
  void (*winograd_input)(const WinogradTiles& tiles, const float* const* rows);
  void (*winograd_output)(const WinogradTiles& tiles, const WinogradOutput& output);
  /// `rows` holds the input at each position that the tiles read.
  void (*sequence_input)(const SequenceTiles& tiles, const float* const* rows);
  void (*sequence_output)(const SequenceTiles& tiles, const SequenceOutput& output);
  /// Transforms `size` filters, a whole number of vectors. A null tap is zero, and a null plane is
  /// not wanted.
  void (*winograd_filters)(const WinogradScheme& scheme, const float* const* taps,
                           float* const* planes, Index size);

  void (*activate)(const Epilogue& epilogue, Source input, Target output, Index rows,
                   Index columns);
  void (*combine)(Arithmetic arithmetic, Operand left, Operand right, Target output, Index rows,
                  Index columns);
  void (*select)(Mask mask, Operand chosen, Operand otherwise, Target output, Index rows,
                 Index columns);
  /// `(values - centre) * factor + shift`
  void (*standardise)(Operand values, Operand centre, Operand factor, Operand shift, Target output,
                      Index rows, Index columns);
  /// The sum of up to four lines, each times its weight.
  void (*mix)(const float* const* lines, const float* weights, Index count, float* output,
              Index size);

  void (*softmax)(Source input, Target output, Index rows, Index columns, bool zeroes_nan);
  /// A softmax in place, but for the division by each row's sum. Denormal terms become zero.
  void (*exponentiate)(Target values, float* sums, Index rows, Index columns);
  void (*normalise)(const NormalisedRows& job, Index rows, Index columns);
  void (*row_sums)(const float* input, float divisor, float* output, Index rows, Index columns);
  /// With `centres`, it sums the squares of the distances from them.
  void (*column_sums)(Source input, const float* centres, float divisor, float* output, Index rows,
                      Index columns);

  /// The dot product of `line` with each row.
  void (*dot_rows)(const float* line, const CachedRows& rows, float* output);
  /// The sum of the rows, each times its weight.
  void (*weigh_rows)(const float* weights, const CachedRows& rows, float* output);
  /// Turns each pair by its angle. A pair is two neighbours, or else one from each half.
  void (*rotate)(const float* input, const float* cosines, const float* sines, float* output,
                 Index pairs, bool interleaves);
  /// From float16, and to the nearest one.
  void (*widen)(const void* input, float* output, Index size);
  void (*narrow)(const float* input, void* output, Index size);

  void (*copy)(Source input, Target output, Index rows, Index columns);
  /// `rows` and `columns` are the input's.
  void (*transpose)(Source input, Target output, Index rows, Index columns);
  /// Output pixel `x` is input pixel `sources[x]`.
  void (*gather_pixels)(const float* input, const Index* sources, float* output, Index pixels,
                        Index channels);
  /// Output pixel `x` lies `fractions[x]` of the way from input pixel `sources[x]` to the next,
  /// and `fraction` of the way from the upper row to the lower.
  void (*blend_pixels)(const float* upper, const float* lower, float fraction, const Index* sources,
                       const float* fractions, float* output, Index pixels, Index channels);
};

}  // namespace mortar::fast_cpu
