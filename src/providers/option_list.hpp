#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>

#include <mortar/providers.hpp>

#include "runtime/environment.hpp"
#include "support/text.hpp"

namespace mortar::detail {

/// Turns a typed options struct into a Provider. Unset and empty values are left out.
class OptionList {
 public:
  OptionList(std::string name, const KeyValues& extra) : provider_{std::move(name), extra} {}

  template <class T>
  OptionList& set(const char* key, const T& value) {
    // emplace keeps an entry that `extra` already made.
    if (std::string text = concat(value); !text.empty()) provider_.options.emplace(key, text);
    return *this;
  }
  template <class T>
  OptionList& set(const char* key, const std::optional<T>& value) {
    return value ? set(key, *value) : *this;
  }
  OptionList& set(const char* key, ArenaGrowth growth) {
    return choice(key, std::optional(growth), {"kNextPowerOfTwo", "kSameAsRequested"});
  }
  OptionList& flag(const char* key, bool on) { return on ? set(key, 1) : *this; }

  /// `names` are in the order of the enum's values.
  template <class Enum>
  OptionList& choice(const char* key, std::optional<Enum> value,
                     std::initializer_list<const char*> names) {
    return value ? set(key, std::data(names)[static_cast<std::size_t>(*value)]) : *this;
  }

  OptionList& stream(void* stream) {
    if (stream == nullptr) return *this;
    return set("has_user_compute_stream", 1)
        .set("user_compute_stream", reinterpret_cast<std::uintptr_t>(stream));
  }

  operator Provider() const { return provider_; }

 private:
  Provider provider_;
};

/// Removes a key and returns its value.
inline std::optional<std::string> take(KeyValues& options, const char* key) {
  auto entry = options.extract(key);
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

/// Reads 1, 0, true or false.
bool parse_flag(std::string_view key, std::string_view value);

inline std::optional<bool> take_flag(KeyValues& options, const char* key) {
  const std::optional<std::string> value = take(options, key);
  return value ? std::optional(parse_flag(key, *value)) : std::nullopt;
}

/// For the providers whose options are an opaque struct that is filled from keys and values.
template <class Struct, class Create, class Update>
Owned<Struct> make_options(const Environment& env, void(ORT_API_CALL* release)(Struct*),
                           Create create, Update update, const KeyValues& options) {
  Owned<Struct> native = env.make(release, create);
  const KeyValueArrays arrays(options);
  env.check(update(native.get(), arrays.keys.data(), arrays.values.data(), arrays.size()));
  return native;
}

}  // namespace mortar::detail
