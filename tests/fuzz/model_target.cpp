#include <mortar/graph.hpp>
#include <mortar/model_info.hpp>

#include "fuzz/targets.hpp"
#include "model/interface.hpp"

namespace mortar::fuzz {

bool model(std::string_view input) {
  if (const auto declared = detail::read_interface(input)) {
    for (const ValueInfo& value : declared->inputs) {
      require(!to_string(value.type).empty(), "a type can be printed");
    }
  }
  const auto info = attempt([&] { return inspect_model(bytes_of(input)); });
  if (!info) return false;

  const auto copy = attempt([&] {
    Graph graph;
    const EmbeddedOutputs outputs = graph.embed(bytes_of(input));
    graph.output("result", outputs[std::size_t{0}]);
    return graph.serialize();
  });
  if (copy) {
    require(inspect_model(*copy).initializer_bytes <= info->initializer_bytes ||
                !info->external_files.empty(),
            "embedding adds no weights");
  }
  return true;
}

}  // namespace mortar::fuzz
