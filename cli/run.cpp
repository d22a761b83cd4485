#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include <mortar/tensor_io.hpp>

#include "inputs.hpp"
#include "model_command.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "terminal.hpp"
#include "top_classes.hpp"
#include "value_json.hpp"

namespace mortar::cli {
namespace {

namespace fs = std::filesystem;
using namespace detail;

constexpr std::size_t max_inline_elements = 10'000;

/// Of the finite elements.
struct Statistics {
  double min = INFINITY;
  double max = -INFINITY;
  double mean = 0;
  std::size_t not_finite = 0;
};

std::optional<Statistics> summarise(const Value& value) {
  if (value.kind() != ValueKind::tensor) return std::nullopt;
  const AnyTensor& tensor = value.tensor();
  if (tensor.size() == 0 || tensor.is<std::string>() || tensor.is<std::complex<float>>() ||
      tensor.is<std::complex<double>>()) {
    return std::nullopt;
  }
  Statistics result;
  double sum = 0;
  for (std::size_t position = 0; position < tensor.size(); ++position) {
    const double number = tensor.number_at(position);
    if (!std::isfinite(number)) {
      ++result.not_finite;
      continue;
    }
    result.min = std::min(result.min, number);
    result.max = std::max(result.max, number);
    sum += number;
  }
  result.mean = sum / static_cast<double>(tensor.size() - result.not_finite);
  return result;
}

/// An empty tensor counts its rows, which JSON still spells out.
std::size_t count_elements(const Value& value) {
  std::size_t count = 1;
  if (value.kind() == ValueKind::tensor) {
    for (const std::int64_t size : value.tensor().shape()) count *= std::max<std::int64_t>(size, 1);
  } else if (value.kind() == ValueKind::map) {
    count = value.keys().size();
  } else if (value.kind() == ValueKind::sequence) {
    for (const Value& item : value.items()) count += count_elements(item);
  }
  return count;
}

fs::path save(const Value& value, const fs::path& folder, std::size_t index) {
  const bool is_tensor = value.kind() == ValueKind::tensor;
  fs::path file = folder / concat("output_", index, is_tensor ? ".npy" : ".json");
  const InterruptGuard guard;
  if (is_tensor) {
    save_npy(file, value.tensor());
  } else {
    write_file(file, {to_json(value).line()});
  }
  return file;
}

Json output_json(const NamedValue& output, const fs::path& file) {
  Json json = describe_json(output);
  if (const auto statistics = summarise(output.value)) {
    json.add("min", statistics->min);
    json.add("max", statistics->max);
    json.add("mean", statistics->mean);
    json.add("not_finite", statistics->not_finite);
  }
  if (count_elements(output.value) <= max_inline_elements) json.add("value", to_json(output.value));
  if (!file.empty()) json.add("file", to_utf8(file));
  return json;
}

std::string output_text(const NamedValue& output, const fs::path& file,
                        const TopFlags::Rankings& best) {
  const std::string elements = best.empty() ? to_string(output.value) + '\n'
                                            : describe(output.value) + '\n' + rankings_text(best);
  std::string text = concat('\n', printable(output.name), ": ", elements);
  const auto statistics = summarise(output.value);
  if (statistics && best.empty() &&
      output.value.tensor().size() > std::max<std::size_t>(statistics->not_finite, 1)) {
    text += fmt::format("  min {:.6g}, max {:.6g}, mean {:.6g}\n", statistics->min, statistics->max,
                        statistics->mean);
  }
  if (statistics && statistics->not_finite > 0) {
    text += concat("  NaN or infinite: ", statistics->not_finite, '\n');
  }
  if (!file.empty()) text += concat("  saved as ", file, '\n');
  return text;
}

class Run final : public ModelCommand {
 public:
  void declare(Flags flags) override {
    flags.option("-o,--output-dir", "FOLDER", folder_, "Write each output as output_<index>.npy");
    top_flags_.declare(flags);
    declare_common(flags);
    input_flags_.declare(flags);
    flags.examples(
        "  mortar run model.onnx -i image=cat.npy --output-dir results\n"
        "  mortar run resnet.onnx -i cat.jpg --preprocess imagenet --top 5 --labels classes.txt\n"
        "  mortar run model.onnx --random --shape x=1x3x48x320 --provider cuda --fallback");
  }

  int run() override {
    const SessionOptions options = session_flags_.options();
    top_flags_.load_labels();
    const Session session = open_session(fetch_model(), options);
    const NamedValues inputs = gather_inputs(session);
    const fs::path folder = make_folder();

    const Stopwatch stopwatch;
    const Outputs outputs = session.run(inputs);
    const double seconds = stopwatch.seconds();

    const std::vector<TopFlags::Rankings> rankings = top_flags_.rank(outputs);
    Json list = Json::array();
    std::string text =
        concat("Ran on ", describe_providers(session.report()), " in ", format_seconds(seconds),
               "\nInputs: ", printable(describe_inputs(inputs)), '\n');
    for (std::size_t index = 0; const NamedValue& output : outputs) {
      const fs::path file = folder.empty() ? fs::path() : save(output.value, folder, index);
      const TopFlags::Rankings& best = rankings[index++];
      if (json_) {
        Json entry = output_json(output, file);
        if (!best.empty()) entry.add("top", rankings_json(best));
        list.add(entry);
      } else {
        text += output_text(output, file, best);
      }
    }
    Json json = start_json(session);
    json.add("seconds", seconds);
    json.add("inputs", describe_json(inputs));
    json.add("outputs", list);
    print(json_ ? json.line() : text);
    return 0;
  }

 private:
  NamedValues gather_inputs(const Session& session) const {
    NamedValues given = input_flags_.load(session);
    if (input_flags_.asks_for_random()) return input_flags_.complete_once(session, given);
    for (const auto& [name, type] : session.inputs()) {
      if (type.optional || given.find(name) != nullptr) continue;
      throw Misuse(concat("input \"", name, "\", ", type, ", is missing; give -i ", name,
                          "=FILE, or --random to make it up"));
    }
    return given;
  }

  /// Before the run, so that a bad folder costs no work.
  fs::path make_folder() const {
    fs::path folder = from_utf8(folder_);
    std::error_code error;
    if (!folder.empty()) fs::create_directories(folder, error);
    if (error) fail(ErrorCode::io, "cannot make the folder ", folder, ": ", error.message());
    return folder;
  }

  InputFlags input_flags_;
  TopFlags top_flags_;
  std::string folder_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<Run>(); }

}  // namespace mortar::cli
