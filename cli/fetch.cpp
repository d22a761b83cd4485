#include <mortar/hub.hpp>

#include "command.hpp"
#include "json.hpp"
#include "progress.hpp"
#include "support/text.hpp"
#include "terminal.hpp"

namespace mortar::cli {
namespace {

class Fetch final : public Command {
 public:
  void declare(Flags flags) override {
    flags.argument("SOURCE", source_, "A URL or hf://owner/repo[@revision]/file");
    flags.option("--sha256", "HEX", options_.sha256, "Fail unless the file has this hash");
    flags.option("--retries", "N", options_.retries, 0, 1000, "Attempts after a passing fault");
    flags.flag("--offline", options_.offline, "Use only what is cached");
    flags.flag("--json", json_, "Print the result as JSON");
    flags.examples(
        "  mortar fetch hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx\n"
        "  mortar fetch https://example.com/model.onnx --sha256 HEX");
  }

  int run() override {
    const std::string path = detail::to_utf8(hub::fetch(source_, options_));
    print(json_ ? Json::object({{"source", source_}, {"path", path}}).line() : path + '\n');
    return 0;
  }

 private:
  std::string source_;
  hub::FetchOptions options_ = download_options();
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> fetch_command() { return std::make_unique<Fetch>(); }

}  // namespace mortar::cli
