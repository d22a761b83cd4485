#pragma once

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace mortar::test {

/// Sets a variable for the rest of the process. The value is a path, so that it can be any text.
inline void set_variable(std::string_view name, const std::filesystem::path& value) {
#if defined(_WIN32)
  _wputenv_s(std::filesystem::path(name).c_str(), value.c_str());
#else
  setenv(std::filesystem::path(name).c_str(), value.c_str(), 1);
#endif
}

}  // namespace mortar::test
