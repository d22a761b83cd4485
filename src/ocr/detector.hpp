#pragma once

#include "ocr/network.hpp"
#include "ocr/text_map.hpp"

namespace mortar::ocr {

/// Finds lines of text with a DB (differentiable binarisation) model.
class Detector {
 public:
  explicit Detector(const ReaderOptions& options);

  /// The lines within `frame`, whose first corner is taken as the top left.
  std::vector<Line> detect(Job& job, const Box& frame) const;

  const Network network;

 private:
  /// A look at the whole frame at one scale.
  struct Pass {
    float scale = 1;
    std::vector<Line> lines;    ///< In the frame's pixels.
    std::vector<Point> detail;  ///< Where the frame is not plain.
    std::vector<Bounds> seams;  ///< Where tiles overlap.
  };

  Pass look(Job& job, const Box& frame, float scale) const;
  Pass look_closer(Job& job, const Box& frame, Pass pass, float max_scale) const;
  float probe_for_small_print(Job& job, const Box& frame, const Pass& pass) const;
  float largest_scale(const Box& frame) const;
  int tile_height(int tile_width, int map_height) const;

  DetectorOptions options_;
  BoxRules rules_;
  detail::Normalisation normalisation_;
};

}  // namespace mortar::ocr
