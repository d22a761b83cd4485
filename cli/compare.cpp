#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include <mortar/model_info.hpp>

#include "inputs.hpp"
#include "model_command.hpp"
#include "support/byte_products.hpp"
#include "support/quantized_rounding.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

using detail::concat;
using detail::fail;

/// The comparison on one set of inputs.
struct Case {
  bool passed() const {
    return failure.empty() &&
           std::ranges::all_of(outputs, [](const auto& output) { return output.problem.empty(); });
  }

  NamedValues inputs;
  std::vector<OutputDifference> outputs;
  std::string failure;  ///< Why the provider did not run.
  /// How the stock provider differs from its own unoptimised run.
  std::string optimiser_problem;
  bool against_unoptimised = false;
  std::string why_no_unoptimised_run;
  double cpu_seconds = 0;
  double provider_seconds = 0;
};

void keep_worse(OutputDifference& kept, const OutputDifference& other) {
  const bool larger = other.relative_error > kept.relative_error;
  if (kept.problem.empty() && (larger || !other.problem.empty())) kept = other;
}

Json case_json(const Case& result) {
  Json json = Json::object({{"inputs", describe_json(result.inputs)}, {"passed", result.passed()}});
  json.add("optimiser_problem", text_or_null(result.optimiser_problem));
  json.add("against_unoptimised", result.against_unoptimised);
  json.add("why_no_unoptimised_run", text_or_null(result.why_no_unoptimised_run));
  if (!result.failure.empty()) {
    json.add("error", result.failure);
    return json;
  }
  Json outputs = Json::array();
  for (const OutputDifference& output : result.outputs) {
    outputs.add(Json::object({{"name", output.name},
                              {"max_error", output.max_error},
                              {"relative_error", output.relative_error},
                              {"problem", text_or_null(output.problem)}}));
  }
  json.add("outputs", outputs);
  json.add("cpu_seconds", result.cpu_seconds);
  json.add("provider_seconds", result.provider_seconds);
  json.add("speedup", result.cpu_seconds / result.provider_seconds);
  return json;
}

std::string case_text(const Case& result) {
  std::string title = concat('\n', printable(describe_inputs(result.inputs)), '\n');
  if (!result.optimiser_problem.empty()) {
    const char* verdict = result.against_unoptimised
                              ? "so the errors below are against an unoptimised run."
                              : "by no more than rounding can in a quantized model.";
    title += format_table({{concat("The runtime's optimiser changes the result, ", verdict)},
                           {"Optimised, " + result.optimiser_problem}});
  } else if (!result.why_no_unoptimised_run.empty()) {
    title += format_table({{"There is no unoptimised run: " + result.why_no_unoptimised_run}});
  }
  if (!result.failure.empty()) return title + format_table({{"FAILED: " + result.failure}});
  Table rows{{"output", "max error", "relative", "result"}};
  for (const OutputDifference& output : result.outputs) {
    rows.push_back({output.name, fmt::format("{:.3g}", output.max_error),
                    fmt::format("{:.3g}", output.relative_error),
                    output.problem.empty() ? "ok" : "FAILED: " + output.problem});
  }
  rows.push_back(
      {fmt::format("{:.3g}x the speed of the stock CPU ({} against {})",
                   result.cpu_seconds / result.provider_seconds,
                   format_seconds(result.provider_seconds), format_seconds(result.cpu_seconds))});
  return title + format_table(rows);
}

ModelInfo readable_info(const std::filesystem::path& model) try {
  return inspect_model(model);
} catch (const Error&) {  // an .ort file
  return {};
}

/// The stock provider without the runtime's optimiser, which both other sides go through.
class Unoptimised {
 public:
  Unoptimised(const std::filesystem::path& model, const ModelInfo& info, SessionOptions options)
      : is_quantized_(detail::quantizes_its_tensors(info)) {
    options.optimization = Optimization::none;
    try {
      session_.emplace(model, options);
      const auto multiplies = [](const auto& count) {
        return detail::multiplies_bytes(count.first);
      };
      if (detail::byte_products_can_saturate() && std::ranges::any_of(info.operators, multiplies)) {
        why_not_ = "on this processor, only the optimiser keeps 8-bit products from overflowing";
      }
    } catch (const Error& error) {
      why_not_ = error.what();
    }
  }

  /// Replaces `expected` if the optimiser got it wrong.
  void check(Outputs& expected, Case& result, double tolerance) const {
    result.why_no_unoptimised_run = why_not_;
    if (!session_ || !why_not_.empty()) return;
    try {
      Outputs plain = session_->run(result.inputs);
      for (const OutputDifference& output : compare_outputs(plain, expected, tolerance)) {
        if (output.problem.empty()) continue;
        result.optimiser_problem = concat("output \"", output.name, "\" ", output.problem);
        if (is_quantized_ && output.relative_error <= detail::quantized_rounding) continue;
        result.against_unoptimised = true;
        expected = std::move(plain);
        return;
      }
    } catch (const Error& error) {
      result.why_no_unoptimised_run = error.what();
    }
  }

 private:
  std::optional<Session> session_;
  bool is_quantized_;
  std::string why_not_;
};

class Compare final : public ModelCommand {
 public:
  void declare(Flags flags) override {
    flags.option("--tolerance", "X", tolerance_, 0.0, 1e9,
                 "The error allowed, over the output's largest magnitude.\n"
                 "The default is 0.01, or 0.25 for a quantized model on fast-cpu");
    flags.option("--runs", "N", runs_, 1, 100'000, "Timed runs of each side at each shape");
    declare_common(flags);
    input_flags_.declare(flags);
    flags.examples(
        "  mortar compare model.onnx --provider cuda\n"
        "  mortar compare model.onnx -p webgpu --shape x=1x3x48x320 --shape x=4x3x48x96");
  }

  int run() override {
    const SessionOptions options = session_flags_.options();
    const std::filesystem::path path = fetch_model();
    const Session candidate = open_session(path, options);
    if (!candidate.report().fallbacks.empty()) {
      detail::fail(ErrorCode::provider_failed, candidate.report().fallbacks.front().provider,
                   " was skipped, so it cannot be compared");
    }
    const SessionOptions stock{.runtime = options.runtime,
                               .providers = {Cpu()},
                               .threads = options.threads,
                               .operator_libraries = options.operator_libraries};
    const Session reference(path, stock);
    const ModelInfo info = readable_info(path);
    const Unoptimised unoptimised(path, info, stock);
    const bool is_chosen = !std::isnan(tolerance_);
    const double usual = Verification().tolerance;
    if (!is_chosen) {
      tolerance_ =
          detail::tolerance_for(usual, detail::quantizes_its_tensors(info), candidate.report());
    }
    if (!json_) {
      print(concat(describe_providers(candidate.report()), " against the stock CPU provider\n"));
      if (!is_chosen && tolerance_ != usual) {
        print(fmt::format("Rounding spreads in a quantized model, so the tolerance is {:g}\n",
                          tolerance_));
      }
    }

    Json cases = Json::array();
    std::size_t failed = 0;
    const std::vector<NamedValues> sets = make_inputs(reference);
    for (const NamedValues& inputs : sets) {
      const Case result = compare(reference, unoptimised, candidate, inputs);
      failed += result.passed() ? 0 : 1;
      cases.add(case_json(result));
      if (!json_) print(case_text(result));
    }

    Json json = start_json(candidate);
    json.add("tolerance", tolerance_);
    json.add("passed", failed == 0);
    json.add("cases", cases);
    if (json_) print(json.line());
    if (failed == 0) return 0;
    print_error(fmt::format("{} of {} cases failed, with a tolerance of {:g}", failed, sets.size(),
                            tolerance_));
    return 1;
  }

 private:
  std::vector<NamedValues> make_inputs(const Session& session) const {
    const NamedValues given = input_flags_.load(session);
    if (input_flags_.has_shapes()) return input_flags_.complete(session, given);
    // Multiples of 32 suit convolutional models. A model without dynamic axes gives one case.
    std::vector<NamedValues> sets;
    std::set<std::string> seen;
    for (const auto& [batch, size] : {std::pair{1, 32}, {2, 64}, {1, 96}}) {
      NamedValues inputs =
          input_flags_.complete(session, given, {.batch = batch, .dynamic_size = size}).front();
      if (seen.insert(describe_inputs(inputs)).second) sets.push_back(std::move(inputs));
    }
    return sets;
  }

  Case compare(const Session& reference, const Unoptimised& unoptimised, const Session& candidate,
               const NamedValues& inputs) const {
    Outputs expected;
    try {
      expected = reference.run(inputs);
    } catch (const Error& error) {
      fail(error.code(), "the stock CPU provider cannot run ", describe_inputs(inputs),
           "; give inputs that suit the model with --shape or -i\n", error.what());
    }
    Case result{.inputs = inputs};
    unoptimised.check(expected, result, tolerance_);
    try {
      result.outputs = compare_outputs(expected, candidate.run(inputs), tolerance_);
      // Some faults show only from a shape's second run on, so every run is checked.
      std::vector<double> cpu_times;
      std::vector<double> provider_times;
      for (int run = 0; run < runs_; ++run) {
        const Stopwatch cpu;
        reference.run(inputs);
        cpu_times.push_back(cpu.seconds());
        const Stopwatch provider;
        const Outputs actual = candidate.run(inputs);
        provider_times.push_back(provider.seconds());
        for (std::size_t index = 0;
             const auto& next : compare_outputs(expected, actual, tolerance_)) {
          keep_worse(result.outputs[index++], next);
        }
      }
      result.cpu_seconds = median(cpu_times);
      result.provider_seconds = median(provider_times);
    } catch (const Error& error) {
      result.failure = error.what();
    }
    return result;
  }

  InputFlags input_flags_;
  double tolerance_ = NAN;  ///< until it is chosen
  int runs_ = 5;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<Compare>(); }

}  // namespace mortar::cli
