// Runs cases of ONNX's backend suite through Mortar's public API.
//
//   conformance_runner RUNTIME PROVIDER < list of case folders
//
// PROVIDER may be "default". For each case it prints "pass", a tab and the providers that took
// nodes, or "fail", a tab and the reason.

#include <algorithm>
#include <cmath>
#include <iostream>

#include <mortar/mortar.hpp>

namespace {

namespace fs = std::filesystem;
using namespace mortar;

Value load(const fs::path& file, const ValueType& type) {
  if (type.optional) return load_pb(file, ProtoMessage::optional);
  if (type.kind == ValueKind::sequence) return load_pb(file, ProtoMessage::sequence);
  return load_pb(file, type.kind == ValueKind::map ? ProtoMessage::map : ProtoMessage::tensor);
}

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

/// The suite's own tolerances.
bool is_close(double actual, double expected, ElementType type) {
  if (!std::isfinite(expected))
    return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  const double relative = type == ElementType::bfloat16 ? 0x1p-6 : 1e-3;
  return std::abs(actual - expected) <= 1e-7 + relative * std::abs(expected);
}

void check(const AnyTensor& actual, const AnyTensor& expected) {
  if (expected.is<std::string>()) {
    require(
        std::ranges::equal(actual.view<std::string>().data(), expected.view<std::string>().data()),
        "the strings differ");
    return;
  }
  if (std::ranges::equal(actual.bytes(), expected.bytes())) return;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (is_close(actual.number_at(i), expected.number_at(i), expected.type())) continue;
    throw std::runtime_error("element " + std::to_string(i) + " is " +
                             std::to_string(actual.number_at(i)) + ", expected " +
                             std::to_string(expected.number_at(i)));
  }
}

void check(const Value& actual, const Value& expected) {
  require(describe(actual) == describe(expected),
          "got " + describe(actual) + ", expected " + describe(expected));
  if (expected.kind() == ValueKind::tensor) {
    check(actual.tensor(), expected.tensor());
  } else if (expected.kind() == ValueKind::map) {
    check(actual.keys(), expected.keys());
    check(actual.values(), expected.values());
  } else if (expected.kind() == ValueKind::sequence) {
    require(actual.items().size() == expected.items().size(), "the lengths differ");
    for (std::size_t i = 0; i < expected.items().size(); ++i) {
      check(actual.items()[i], expected.items()[i]);
    }
  }
}

void run_data_set(const Session& session, const fs::path& folder) {
  NamedValues inputs;
  for (const auto& [name, type] : session.inputs()) {
    inputs.set(name, load(folder / ("input_" + std::to_string(inputs.size()) + ".pb"), type));
  }
  const Outputs outputs = session.run(inputs);
  for (std::size_t i = 0; i < session.outputs().size(); ++i) {
    const fs::path file = folder / ("output_" + std::to_string(i) + ".pb");
    check(outputs[i], load(file, session.outputs()[i].type));
  }
}

/// Returns the providers that took nodes.
std::string run_case(const fs::path& folder, const SessionOptions& options) {
  const Session session(folder / "model.onnx", options);
  int data_sets = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with("test_data_set")) continue;
    run_data_set(session, entry.path());
    ++data_sets;
  }
  require(data_sets > 0, "the case has no data");
  std::string used;
  for (const auto& [name, nodes] : session.report().providers) {
    if (nodes.value_or(0) > 0) used += (used.empty() ? "" : " ") + name;
  }
  return used;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: conformance_runner RUNTIME PROVIDER < list of case folders\n";
    return 2;
  }
  SessionOptions options{.runtime = Runtime::load(fs::path(argv[1]))};
  if (std::string_view(argv[2]) != "default") options.providers = {Provider::parse(argv[2])};

  for (std::string folder; std::getline(std::cin, folder);) {
    std::string result;
    try {
      result = "pass\t" + run_case(folder, options);
    } catch (const std::exception& error) {
      result = std::string("fail\t") + error.what();
      std::ranges::replace(result, '\n', ' ');
    }
    // Flushed, so that a crash is blamed on the right case.
    std::cout << result << '\n' << std::flush;
  }
}
