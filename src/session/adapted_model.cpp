#include "session/adapted_model.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "session/external_data.hpp"
#include "session/quantized.hpp"
#include "session/text_locale.hpp"
#include "support/byte_products.hpp"

namespace mortar::detail {

AdaptedModel::AdaptedModel(ModelSource model, SessionOptions& options)
    : source_(std::move(model)), options_(options), mapped_(map_external_files(source_, options)) {
  if (!options.runtime->supports(Feature::tuning)) return;
  replace_with(with_installed_locales(source_));
  std::optional<bool>& precise = options.tuning.precise_quantized_matmul;
  const bool user_chose =
      precise.has_value() || options.config.contains("session.x64quantprecision");
  if (!user_chose && byte_products_can_saturate()) {
    precise = true;
    remedy_ = Remedy::plain;
  }
}

bool AdaptedModel::try_another_way() {
  if (options_.external_data_folder.empty() && options_.external_initializers.empty() &&
      options_.runtime->supports(Feature::external_files_in_memory)) {
    options_.external_data_folder = folder_of_shared_blobs(source_);
    std::ranges::move(map_external_files(source_, options_), std::back_inserter(mapped_));
    if (!options_.external_data_folder.empty()) return true;
  }
  Tuning& tuning = options_.tuning;
  if (remedy_ == Remedy::plain && is_quantized(source_)) {
    replace_with(with_unshared_weights(source_));
    // Fusing would make shared weights of those that go through one DequantizeLinear.
    asked_to_fuse_qdq_ = std::exchange(tuning.fuse_qdq, false);
    remedy_ = Remedy::with_unshared_weights;
    return true;
  }
  if (remedy_ != Remedy::with_unshared_weights) return false;
  tuning.fuse_qdq = asked_to_fuse_qdq_;
  tuning.precise_quantized_matmul.reset();
  remedy_ = Remedy::given_up;
  return true;
}

void AdaptedModel::replace_with(std::optional<std::string> bytes) {
  if (!bytes) return;
  if (!source_.path.empty() && options_.external_data_folder.empty() &&
      options_.external_initializers.empty()) {
    // The model as it is may still load, where its bytes could not.
    if (!options_.runtime->supports(Feature::external_files_in_memory) &&
        !source_.inspect().external_files.empty()) {
      return;
    }
    options_.external_data_folder = std::filesystem::absolute(source_.path).parent_path();
    std::ranges::move(map_external_files(source_, options_), std::back_inserter(mapped_));
  }
  rewritten_ = std::move(*bytes);
  source_ = {.bytes = std::as_bytes(std::span(rewritten_))};
}

}  // namespace mortar::detail
