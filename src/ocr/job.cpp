#include "ocr/job.hpp"

#include "support/text.hpp"

namespace mortar::ocr {

Job::Job(ImageView image, Workers& workers, std::stop_token stop)
    : stop(std::move(stop)), workers_(workers), image_(image) {
  detail::check_view(image);
  check_stop();
  if (detail::has_alpha(image)) image_ = flattened_.emplace(detail::flatten(image));
  outside_ = detail::border_colour(image_);
}

Box Job::frame() const {
  return box_of({0, 0, static_cast<float>(image_.width), static_cast<float>(image_.height)});
}

void Job::crop(const Box& box, const detail::Normalisation& normalisation,
               const detail::Planes& output) const {
  detail::Corners corners;
  for (int index = 0; index < 4; ++index) corners[index] = {box[index].x, box[index].y};
  detail::warp(image_, corners, outside_, normalisation, output);
}

void Job::for_each(std::size_t count, const std::function<void(std::size_t)>& task) const {
  workers_.for_each(count, [&](std::size_t index) {
    check_stop();
    task(index);
  });
}

void Job::check_stop() const {
  if (stop.stop_requested()) detail::fail(ErrorCode::cancelled, "reading was cancelled");
}

}  // namespace mortar::ocr
