#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace mortar::detail {

/// An open shared library. It stays loaded unless it is closed.
class SharedLibrary {
 public:
  SharedLibrary() = default;
  /// A bare file name is left to the system's search, short of the working directory.
  explicit SharedLibrary(const std::filesystem::path& path);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Why it did not open.
  const std::string& problem() const { return problem_; }

  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(find_address(name));
  }

  void close();

 private:
  void* find_address(const char* name) const;

  void* handle_ = nullptr;
  std::string problem_;
};

/// "libNAME.so", "libNAME.dylib" or "NAME.dll"
std::string library_file_name(std::string_view name);

/// The library or program that holds this code or data.
std::filesystem::path file_holding(const void* address);

struct SearchFolder {
  std::filesystem::path path;
  std::string origin;
};

/// Where the files that ship with Mortar may be: beside its library, or the program's.
std::vector<SearchFolder> bundled_folders();

}  // namespace mortar::detail
