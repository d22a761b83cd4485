#include "session/text_locale.hpp"

#include <algorithm>
#include <array>

#include "graph/rewrite.hpp"
#include "support/locale.hpp"

namespace mortar::detail {

#if defined(__linux__)
namespace {

/// These have a dotless i.
bool is_turkic(std::string_view locale) {
  constexpr std::array<std::string_view, 5> languages{"az", "crh", "ku", "tr", "tt"};
  return std::ranges::count(languages, locale.substr(0, locale.find_first_of("_-.@"))) > 0;
}

std::string neutral_locale_attribute() {
  constexpr int string_type = 3;
  std::string attribute;
  Writer writer(attribute);
  add(writer, AttributeProto::name, "locale");
  add(writer, AttributeProto::s, neutral_text_locale);
  writer.add_enum(AttributeProto::type, string_type);
  return attribute;
}

std::string with_installed_locale(std::string_view node) {
  const std::string_view domain = find_field(node, NodeProto::domain);
  if (find_field(node, NodeProto::op_type) != "StringNormalizer" ||
      !(domain.empty() || domain == "ai.onnx")) {
    return std::string(node);
  }
  std::optional<std::string> named;
  std::string changed = rewrite(node, [&](std::uint32_t field, std::string_view contents) {
    if (field != NodeProto::attribute || find_field(contents, AttributeProto::name) != "locale")
      return std::string(contents);
    named = find_field(contents, AttributeProto::s);
    return neutral_locale_attribute();
  });
  const std::string locale = named.value_or(default_text_locale);
  if (is_turkic(locale) || has_locale(locale)) return std::string(node);
  Writer writer(changed);
  if (!named) add(writer, NodeProto::attribute, neutral_locale_attribute());
  return changed;
}

}  // namespace

// Some runtimes look for the locale only in a run, so a failed load cannot be waited for.
std::optional<std::string> with_installed_locales(const ModelSource& model) try {
  if (!model.path.empty() && !std::filesystem::is_regular_file(model.path)) return std::nullopt;
  if (!model.inspect().operators.contains("StringNormalizer") || !has_locale(neutral_text_locale)) {
    return std::nullopt;
  }
  return model.read([](std::string_view original) {
    std::string changed =
        rewrite_each(Message::node, Message::model, original, with_installed_locale);
    return changed != original ? std::optional(std::move(changed)) : std::nullopt;
  });
} catch (const Error&) {
  return std::nullopt;
}
#else
std::optional<std::string> with_installed_locales(const ModelSource&) { return std::nullopt; }
#endif

std::string advise_on_locale(std::string_view runtime_says) {
  constexpr std::string_view marker = "Failed to construct locale with name:";
  const std::size_t start = runtime_says.find(marker);
  if (start == std::string_view::npos) return {};
  const std::string_view rest = runtime_says.substr(start + marker.size());
  return concat("\n  The model changes the case of text. For that, ",
                how_to_install_locale(rest.substr(0, rest.find(':'))));
}

}  // namespace mortar::detail
