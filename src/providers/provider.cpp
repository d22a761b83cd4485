#include <mortar/provider.hpp>

#include <algorithm>

#include "providers/kind.hpp"
#include "providers/option_list.hpp"
#include "support/names.hpp"

namespace mortar {
using namespace detail;
namespace {

const std::vector<ProviderKind>& all_kinds() {
  static const auto& kinds = *new std::vector<ProviderKind>{
      cpu_kind(),      fast_cpu_kind(), cuda_kind(),     tensorrt_kind(), tensorrt_rtx_kind(),
      directml_kind(), coreml_kind(),   openvino_kind(), webgpu_kind(),   xnnpack_kind(),
      qnn_kind(),      nnapi_kind(),    onednn_kind(),   rocm_kind(),     migraphx_kind(),
      cann_kind(),     auto_kind()};
  return kinds;
}
// Made as the library loads: a child forked during a first use would wait for it for ever.
[[maybe_unused]] const std::vector<ProviderKind>& kinds_at_start = all_kinds();

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// The next comma that "key=" follows.
std::size_t end_of_value(std::string_view text) {
  const std::size_t next_equals = text.find('=');
  if (next_equals == std::string_view::npos) return text.size();
  const std::size_t comma = text.rfind(',', next_equals);
  if (comma != std::string_view::npos) return comma;
  return next_equals + 1 + end_of_value(text.substr(next_equals + 1));
}

}  // namespace

const ProviderKind* detail::find_kind(std::string_view name) {
  std::string lower = lower_case(name);
  if (lower == "accelerator") lower = platform_accelerator().name;
#if defined(__EMSCRIPTEN__)
  if (lower == "wasm") lower = "cpu";  // onnxruntime-web's name for it
#endif
  for (const ProviderKind& kind : all_kinds()) {
    const std::string runtime_name = lower_case(kind.runtime_name);
    if (lower == kind.name || lower == runtime_name ||
        lower + "executionprovider" == runtime_name) {
      return &kind;
    }
  }
  return nullptr;
}

std::string detail::canonical_name(std::string_view name) {
  const ProviderKind* kind = find_kind(name);
  return std::string(kind != nullptr ? kind->name : name);
}

std::string Provider::reported_name() const { return canonical_name(name); }

bool Provider::is_cpu() const { return detail::is_cpu(name); }

bool detail::parse_flag(std::string_view key, std::string_view value) {
  const std::string lower = lower_case(value);
  if (lower == "1" || lower == "true") return true;
  if (lower == "0" || lower == "false") return false;
  fail(ErrorCode::invalid_argument, "provider option ", key, " is \"", value,
       "\"; expected 1, 0, true or false");
}

Provider Provider::parse(std::string_view text) {
  constexpr std::size_t longest = 16384;
  if (text.size() > longest) {
    fail(ErrorCode::limit_exceeded, "a provider with its options may be ", longest, " bytes long");
  }
  const std::size_t colon = std::min(text.find(':'), text.size());
  Provider provider{std::string(trimmed(text.substr(0, colon)))};
  std::string_view rest = trimmed(text.substr(std::min(colon + 1, text.size())));
  bool well_formed =
      !provider.name.empty() && provider.name.find_first_of(",=") == std::string::npos;
  while (well_formed && !rest.empty()) {
    const std::size_t equals = rest.find('=');
    const std::string key(trimmed(rest.substr(0, equals)));
    well_formed =
        equals != std::string_view::npos && !key.empty() && key.find(',') == std::string::npos;
    rest.remove_prefix(well_formed ? equals + 1 : 0);
    const std::size_t end = end_of_value(rest);
    provider.options[key] = trimmed(rest.substr(0, end));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  if (!well_formed) {
    fail(ErrorCode::invalid_argument, "cannot read the provider \"", text,
         "\"; expected NAME or NAME:key=value,key=value");
  }
  provider.library = from_utf8(take(provider.options, "library").value_or(""));
  provider.required = take_flag(provider.options, "required").value_or(false);
  return provider;
}

std::vector<std::string> provider_names() {
  std::vector<std::string> names;
  for (const ProviderKind& kind : all_kinds()) names.emplace_back(kind.name);
  return names;
}

Provider platform_accelerator() {
  if (on_apple) return CoreMl{};
  if (on_windows) return DirectMl{};
  if (on_android) return Nnapi{};
#if defined(__EMSCRIPTEN__)
  return WebGpu{};
#else
  return Cuda{};
#endif
}

}  // namespace mortar
