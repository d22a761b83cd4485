#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <stop_token>

#include "image/warp.hpp"
#include "ocr/geometry.hpp"
#include "ocr/workers.hpp"

namespace mortar::ocr {

/// What the stages share while they work on one image.
class Job {
 public:
  Job(ImageView image, Workers& workers, std::stop_token stop);

  /// The whole image.
  Box frame() const;
  /// Without any transparency.
  ImageView image() const { return image_; }

  /// Samples the image within `box`, which may reach outside it.
  void crop(const Box& box, const detail::Normalisation& normalisation,
            const detail::Planes& output) const;

  /// Runs the tasks side by side. Throws once a stop is requested.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& task) const;
  void check_stop() const;

  const std::stop_token stop;
  std::atomic<std::int64_t> model_nanoseconds = 0;

 private:
  Workers& workers_;
  std::optional<Image> flattened_;
  ImageView image_;
  detail::Colour outside_{};
};

}  // namespace mortar::ocr
