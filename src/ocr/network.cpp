#include "ocr/network.hpp"

#include <algorithm>
#include <chrono>

#include "fast_cpu/run_keys.hpp"
#include "support/text.hpp"

namespace mortar::ocr {
namespace {

using detail::fail;

/// PP-OCR's weights hold many denormals, which are very slow on Intel's processors. The session's
/// own flush_denormals would change its threads, and what other providers compute.
void flush_denormals_in_fast_cpu(SessionOptions& options) {
  if (!options.runtime) options.runtime = Runtime::load();
  const bool user_chose = std::ranges::any_of(options.providers, [](const Provider& provider) {
    return provider.options.contains("flush_denormals");
  });
  if (!user_chose && options.runtime->supports(Feature::fast_cpu))
    options.config.emplace(fast_cpu::flush_denormals_key, "1");
}

Session load(const Model& model, const std::string& role, SessionOptions options) {
  if (model.empty()) fail(ErrorCode::not_found, "the models include no ", role);
  if (options.threads == 0) options.threads = 1;
  // The runtime would keep a plan for every size of image that it ever saw.
  options.memory_pattern = false;
  flush_denormals_in_fast_cpu(options);
  if (model.bytes.empty()) return Session(model.path, options);
  if (options.name.empty()) options.name = "the " + role;
  options.borrow_model_bytes = false;
  return Session::from_bytes(model.bytes, options);
}

bool has_rank(const ValueType& type, std::size_t rank) {
  return type.element == ElementType::float32 && (!type.shape || type.shape->size() == rank);
}

int declared_size(const ValueType& type, std::size_t axis, int otherwise) {
  const bool fixed = type.shape && (*type.shape)[axis].size > 0;
  return fixed ? static_cast<int>((*type.shape)[axis].size) : otherwise;
}

}  // namespace

Network::Network(const Model& model, std::string role_name, std::size_t output_rank,
                 const std::optional<SessionOptions>& own_options, const ReaderOptions& options)
    : role(std::move(role_name)),
      config(parse_config(model.config, "the config of the " + role)),
      session(load(model, role, own_options.value_or(options.session))),
      few_shapes(options.few_shapes.value_or(!on_cpu())),
      output_rank_(output_rank) {
  if (session.inputs().size() != 1 || !has_rank(session.inputs()[0].type, 4) ||
      session.outputs().empty() || !has_rank(session.outputs()[0].type, output_rank)) {
    fail(ErrorCode::invalid_model, model.bytes.empty() ? model.path : "the model", " is not a ",
         role, ", which takes float32[batch,3,height,width] and gives float32 with ", output_rank,
         " axes");
  }
}

Tensor<float> Network::run(const Tensor<float>& images, Job& job) const {
  const auto start = std::chrono::steady_clock::now();
  const Outputs outputs = session.run({Input(images)}, {.stop = job.stop});
  const std::chrono::nanoseconds spent = std::chrono::steady_clock::now() - start;
  job.model_nanoseconds += spent.count();

  Tensor<float> output = outputs[0].as<float>();
  const Shape& shape = output.shape();
  if (shape.rank() != output_rank_ || shape[0] != images.shape()[0] || output.size() == 0) {
    fail(ErrorCode::invalid_model, "the ", role, " gave ", describe(output), " for ",
         describe(images));
  }
  return output;
}

int Network::input_size(std::size_t axis, int otherwise) const {
  return declared_size(session.inputs()[0].type, axis, otherwise);
}

int Network::output_size(std::size_t axis, int otherwise) const {
  return declared_size(session.outputs()[0].type, axis, otherwise);
}

bool Network::on_cpu() const {
  return std::ranges::all_of(session.report().providers,
                             [](const ProviderUse& use) { return Provider{use.name}.is_cpu(); });
}

detail::Planes planes_of(Tensor<float>& images, std::size_t index, int width) {
  const std::size_t height = images.shape()[2];
  const std::size_t stride = images.shape()[3];
  return {images.data().data() + index * 3 * height * stride, width, static_cast<int>(height),
          stride, height * stride};
}

}  // namespace mortar::ocr
