#include "fast_cpu/plan/planner.hpp"

#include <cstring>

#include "fast_cpu/steps/copy.hpp"

namespace mortar::fast_cpu {

namespace {

constexpr Index small_bytes = 4096;
/// What one plan may compute beyond its small tensors. The rest is computed in each run.
constexpr Index most_planned_bytes = Index{8} << 20;

/// Whether each of the tensor's rows lies within that row of the step's result.
bool follows_rows(const Tensor& tensor, Index pitch, const Step& producer) {
  if (pitch != producer.row_size || row_count(tensor.dims) != producer.rows) return false;
  Index last = tensor.offset;
  for (Index axis = row_axes(tensor.dims); axis < tensor.rank(); ++axis) {
    if (tensor.strides[axis] < 0) return false;
    last += (tensor.dims[axis] - 1) * tensor.strides[axis];
  }
  return last < pitch;
}

}  // namespace

Tensor Planner::store(Storage storage, Type type, const Dims& dims) {
  storage.bytes = bytes_of(type, element_count(dims));
  plan_.storages.push_back(std::move(storage));
  return {std::ssize(plan_.storages) - 1, type, dims, dense_strides(dims), 0, true};
}

Tensor Planner::input(Type type, const Dims& dims, Index position) {
  return store({.place = Place::input, .position = position}, type, dims);
}

Tensor Planner::known(Type type, const Dims& dims, Bytes contents) {
  return store({.place = Place::known, .known = std::move(contents)}, type, dims);
}

Tensor Planner::known_integers(const Dims& values) {
  const Index count = std::ssize(values);
  return known(Type::int64, {count},
               Buffer::copy_of(values.data(), bytes_of(Type::int64, count)).bytes());
}

Tensor Planner::known_number(float value) {
  return known(Type::float32, {}, Buffer::copy_of(&value, sizeof value).bytes());
}

Reading Planner::reading_of(const Tensor& tensor) const {
  const Index size = bytes_of(tensor.type);
  const Index pitch = row_pitch(tensor).value_or(0);
  const Step* producer = plan_.storages[tensor.storage].step.get();
  return {tensor.storage, tensor.offset * size, pitch * size,
          producer != nullptr && pitch > 0 && follows_rows(tensor, pitch, *producer)};
}

Tensor Planner::add(std::unique_ptr<Step> step, const Tensors& inputs) {
  const Step& added = *step;
  if (element_count(added.dims) == 0) return known(added.type, added.dims, Buffer(0).bytes());
  const auto is_at_hand = [&](const Tensor& input) { return is_known(input); };
  const Index bytes = bytes_of(added.type, element_count(added.dims));
  const bool has_room =
      decides_shapes_ || bytes <= small_bytes || computed_bytes_ + bytes <= most_planned_bytes;
  // A step without inputs makes something that is too large to keep.
  if (!inputs.empty() && has_room && std::ranges::all_of(inputs, is_at_hand)) {
    computed_bytes_ += bytes;
    return known(added.type, added.dims, run_now(added, inputs));
  }
  Storage storage{.step = std::move(step), .name = name_};
  for (const Tensor& input : inputs) storage.inputs.push_back(reading_of(input));
  return store(std::move(storage), added.type, added.dims);
}

Bytes Planner::run_now(const Step& step, const Tensors& inputs) const {
  const Buffer result(bytes_of(step.type, element_count(step.dims)));
  const Buffer scratch = step.scratch > 0 ? Buffer::of_floats(step.scratch) : Buffer();
  std::vector<View> views;
  views.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    views.push_back({const_cast<std::byte*>(contents_of(input)), reading_of(input).pitch});
  }
  Index memo = unknown;
  const View output{result.data<std::byte>(), bytes_of(step.type, step.row_size)};
  for (Index band = 0; band < step.band_count(); ++band) {
    for (Index part = 0; part < step.parts; ++part) {
      step.run({views, output, step.band_rows(band), part, scratch.data(), memo});
    }
  }
  return result.bytes();
}

Tensor Planner::dense(const Tensor& tensor) {
  if (tensor.is_dense()) return tensor;
  const auto [copy, is_new] =
      copies_.try_emplace({tensor.storage, tensor.offset, tensor.dims, tensor.strides});
  if (is_new) {
    copy->second = copy_of(*this, tensor);
    copy->second.is_exclusive = false;
    if (tensor.repeats()) repeated_[copy->second.storage] = tensor;
  }
  return copy->second;
}

Tensor Planner::reshaped(const Tensor& tensor, const Dims& dims) {
  if (auto view = reshaped_in_place(tensor, dims)) return *std::move(view);
  return *reshaped_in_place(dense(tensor), dims);
}

const Tensor* Planner::repeated_in(const Tensor& tensor) const {
  const auto found = repeated_.find(tensor.storage);
  return found == repeated_.end() ? nullptr : &found->second;
}

bool Planner::is_known(const Tensor& tensor) const {
  return plan_.storages[tensor.storage].place == Place::known;
}

const std::byte* Planner::contents_of(const Tensor& tensor) const {
  if (!is_known(tensor)) throw std::logic_error(*name_ + " reads contents that it did not ask for");
  const std::byte* first = plan_.storages[tensor.storage].known.get();
  return tensor.count() == 0 ? first : first + tensor.offset * bytes_of(tensor.type);
}

Dims Planner::integers(const Tensor& tensor) {
  const std::byte* contents = contents_of(dense(tensor));
  return with_type(tensor.type, [&]<typename Element>(Element) {
    const auto* first = reinterpret_cast<const Element*>(contents);
    return Dims(first, first + tensor.count());
  });
}

std::vector<float> Planner::floats(const Tensor& tensor) {
  const auto* first = reinterpret_cast<const float*>(contents_of(dense(tensor)));
  return {first, first + tensor.count()};
}

std::optional<float> Planner::number(const Tensor& tensor) const {
  if (!is_known(tensor) || tensor.type != Type::float32 || tensor.count() == 0) return std::nullopt;
  for (Index axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dims[axis] > 1 && tensor.strides[axis] != 0) return std::nullopt;
  }
  return *reinterpret_cast<const float*>(contents_of(tensor));
}

Step* Planner::sole_producer(const Tensor& tensor) const {
  const Storage& storage = plan_.storages[tensor.storage];
  const bool is_whole = tensor.offset == 0 && !tensor.repeats() &&
                        bytes_of(tensor.type, tensor.count()) == storage.bytes;
  return tensor.is_exclusive && is_whole ? storage.step.get() : nullptr;
}

Tensor Planner::retyped(Tensor tensor, Type type) {
  Storage& storage = plan_.storages[tensor.storage];
  tensor.type = storage.step->type = type;
  storage.bytes = bytes_of(type, tensor.count());
  return tensor;
}

Tensor Planner::extend(Tensor tensor, const Tensor& extra) {
  // The step now has to wait for `extra`, so it moves to the end.
  Storage storage = std::exchange(plan_.storages[tensor.storage], {});
  storage.inputs.push_back(reading_of(extra));
  storage.bytes = bytes_of(storage.step->type, element_count(storage.step->dims));
  tensor.storage = std::ssize(plan_.storages);
  plan_.storages.push_back(std::move(storage));
  return tensor;
}

}  // namespace mortar::fast_cpu
