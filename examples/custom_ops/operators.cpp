// An operator library that any ONNX Runtime program can load:
//   mortar run model.onnx --ops libmortar_example_ops.so --random

#include <algorithm>
#include <stdexcept>

#include <mortar/operator.hpp>

using mortar::KernelInfo;
using mortar::KernelOutput;
using mortar::TensorView;

namespace {

/// x + scale * y
template <class T>
struct ScaledAdd {
  explicit ScaledAdd(const KernelInfo& node) : scale(node.attribute("scale", T{1})) {}

  void operator()(const TensorView<const T>& x, const TensorView<const T>& y,
                  KernelOutput<T> sum) const {
    if (x.shape() != y.shape()) {
      throw std::invalid_argument("cannot add " + describe(x) + " and " + describe(y));
    }
    std::ranges::transform(x.data(), y.data(), sum.allocate(x.shape()).data().begin(),
                           [scale = scale](T a, T b) { return a + scale * b; });
  }

  T scale;
};

/// Puts numbers in the bins between `edges`, and gives each one its bin's label and score. It has
/// an attribute of each kind.
class Grade {
 public:
  explicit Grade(const KernelInfo& node)
      : edges_(node.attribute<std::vector<float>>("edges")),
        labels_(node.attribute("labels", std::vector<std::string>(edges_.size() + 1))),
        codes_(node.attribute("codes", std::vector<std::int64_t>(edges_.size() + 1))),
        scores_(node.attribute<mortar::AnyTensor>("scores").as<float>()),
        prefix_(node.attribute("prefix", "")),
        offset_(node.attribute("offset", 0.0F)),
        closed_right_(node.attribute("closed_right", false)) {
    const std::size_t bins = edges_.size() + 1;
    if (labels_.size() != bins || codes_.size() != bins || scores_.size() != bins) {
      throw std::invalid_argument("labels, codes and scores need one entry more than edges");
    }
    if (!std::ranges::is_sorted(edges_)) throw std::invalid_argument("edges must be sorted");
  }

  void operator()(const TensorView<const float>& x, KernelOutput<std::string> label,
                  KernelOutput<std::int64_t> code, KernelOutput<float> score) const {
    const std::span values = x.data();
    const std::span labels = label.allocate(x.shape()).data();
    const std::span codes = code.allocate(x.shape()).data();
    const std::span scores = score.allocate(x.shape()).data();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t bin = bin_of(values[i] + offset_);
      labels[i] = prefix_ + labels_[bin];
      codes[i] = codes_[bin];
      scores[i] = scores_.data()[bin];
    }
  }

 private:
  std::size_t bin_of(float value) const {
    const auto edge = closed_right_ ? std::ranges::lower_bound(edges_, value)
                                    : std::ranges::upper_bound(edges_, value);
    return static_cast<std::size_t>(edge - edges_.begin());
  }

  std::vector<float> edges_;
  std::vector<std::string> labels_;
  std::vector<std::int64_t> codes_;
  mortar::Tensor<float> scores_;
  std::string prefix_;
  float offset_;
  bool closed_right_;
};

/// Removes the spaces, tabs and line breaks around each string.
void trim(const TensorView<const std::string>& text, KernelOutput<std::string> trimmed) {
  std::ranges::transform(text.data(), trimmed.allocate(text.shape()).data().begin(),
                         [](std::string line) {
                           constexpr const char* blanks = " \t\r\n";
                           line.erase(line.find_last_not_of(blanks) + 1);
                           line.erase(0, line.find_first_not_of(blanks));
                           return line;
                         });
}

std::vector<mortar::Operator> example_operators() {
  const mortar::OperatorOptions same_shape{
      .infer_shapes = [](mortar::ShapeInference& node) { node.set_output(0, node.input(0)); }};
  return {
      mortar::make_operator<ScaledAdd<float>>("mortar.examples::ScaledAdd", same_shape),
      mortar::make_operator<ScaledAdd<double>>("mortar.examples::ScaledAdd", same_shape),
      mortar::make_operator<Grade>("mortar.examples::Grade"),
      mortar::make_operator("mortar.examples::Trim", trim, same_shape),
  };
}

}  // namespace

MORTAR_EXPORT_OPERATORS(example_operators)
