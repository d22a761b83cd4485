#pragma once

#include <mortar/ocr/reader.hpp>
#include <mortar/session.hpp>

#include "ocr/config.hpp"
#include "ocr/job.hpp"

namespace mortar::ocr {

/// A stage's model: images in, one tensor out.
class Network {
 public:
  /// `role` names the stage in errors. The output must have `output_rank` axes.
  Network(const Model& model, std::string role, std::size_t output_rank,
          const std::optional<SessionOptions>& own_options, const ReaderOptions& options);

  Tensor<float> run(const Tensor<float>& images, Job& job) const;

  /// The size that the model declares for an axis of its input or output, or `otherwise`.
  int input_size(std::size_t axis, int otherwise) const;
  int output_size(std::size_t axis, int otherwise) const;

  bool on_cpu() const;

  const std::string role;
  const Config config;
  const Session session;
  const bool few_shapes;

 private:
  std::size_t output_rank_;
};

/// One image of a batch, or its left part if `width` is less than the tensor's.
detail::Planes planes_of(Tensor<float>& images, std::size_t index, int width);

inline int round_up(int value, int step) { return (value + step - 1) / step * step; }

}  // namespace mortar::ocr
