#include "runtime/shared_library.hpp"

#include <algorithm>
#include <span>
#include <system_error>

#include "support/text.hpp"
#include "support/windows.hpp"

#if !defined(_WIN32)
#include <dlfcn.h>
#endif
#if defined(__APPLE__)
#include <mach-o/dyld.h>
#endif

namespace mortar::detail {
namespace fs = std::filesystem;

#if defined(_WIN32)

namespace {

fs::path module_file(HMODULE module) {
  std::wstring name(32768, L'\0');
  name.resize(GetModuleFileNameW(module, name.data(), static_cast<DWORD>(name.size())));
  return name;
}

fs::path program_file() { return module_file(nullptr); }

std::string describe_failure(DWORD code, const fs::path& path) {
  std::error_code ignored;
  if (code == ERROR_MOD_NOT_FOUND && path.is_absolute() && fs::exists(path, ignored)) {
    return "a DLL that it needs is missing, such as those of the Visual C++ Redistributable";
  }
  if (code == ERROR_BAD_EXE_FORMAT) return "it is not a DLL for this kind of processor";
  std::wstring text(512, L'\0');
  text.resize(FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                             code, 0, text.data(), static_cast<DWORD>(text.size()), nullptr));
  text.erase(text.find_last_not_of(L". \r\n") + 1);
  return concat(narrow(text), " (error ", code, ')');
}

}  // namespace

SharedLibrary::SharedLibrary(const fs::path& path) {
  DWORD search = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
  if (path.is_absolute()) search |= LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
  // A damaged file would otherwise open a dialog and wait for a click.
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
  handle_ = LoadLibraryExW(fs::path(path).make_preferred().c_str(), nullptr, search);
  const DWORD code = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  if (!handle_) problem_ = describe_failure(code, path);
}

void* SharedLibrary::find_address(const char* name) const {
  if (!handle_) return nullptr;
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

void SharedLibrary::close() {
  if (handle_) FreeLibrary(static_cast<HMODULE>(handle_));
  handle_ = nullptr;
}

std::string library_file_name(std::string_view name) { return concat(name, ".dll"); }

fs::path file_holding(const void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      static_cast<LPCWSTR>(address), &module);
  return module_file(module);
}

#else

namespace {

fs::path program_file() {
  std::error_code unknown;
#if defined(__APPLE__)
  std::string name(4096, '\0');
  auto size = static_cast<std::uint32_t>(name.size());
  return _NSGetExecutablePath(name.data(), &size) == 0 ? fs::canonical(name.c_str(), unknown) : "";
#else
  return fs::read_symlink("/proc/self/exe", unknown);
#endif
}

/// An empty or relative entry in LD_LIBRARY_PATH or in an rpath leads the loader there.
bool loader_would_use_working_directory(const fs::path& name) {
  std::error_code ignored;
#if defined(__GLIBC__)
  Dl_info info{};
  void* self = nullptr;
  Dl_serinfo size{};
  if (dladdr1(reinterpret_cast<void*>(&program_file), &info, &self, RTLD_DL_LINKMAP) != 0 &&
      dlinfo(self, RTLD_DI_SERINFOSIZE, &size) == 0) {
    std::vector<Dl_serinfo> search(size.dls_size / sizeof(Dl_serinfo) + 1, size);
    dlinfo(self, RTLD_DI_SERINFO, search.data());
    const Dl_serpath* entries = search.front().dls_serpath;
    return std::ranges::any_of(std::span(entries, size.dls_cnt), [&](const Dl_serpath& entry) {
      const fs::path folder = entry.dls_name;
      return folder.is_relative() && fs::exists(folder / name, ignored);
    });
  }
#endif
  return fs::exists(name, ignored);
}

}  // namespace

SharedLibrary::SharedLibrary(const fs::path& path) {
  if (!path.has_parent_path() && loader_would_use_working_directory(path)) {
    problem_ = "not tried, since the system's search would find it in the working directory";
    return;
  }
  handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) {
    problem_ = dlerror();
    const std::string repeated = concat(path, ": ");
    if (problem_.starts_with(repeated)) problem_.erase(0, repeated.size());
  }
}

void* SharedLibrary::find_address(const char* name) const {
  return handle_ != nullptr ? dlsym(handle_, name) : nullptr;
}

void SharedLibrary::close() {
  if (handle_ != nullptr) dlclose(handle_);
  handle_ = nullptr;
}

std::string library_file_name(std::string_view name) {
#if defined(__APPLE__)
  return concat("lib", name, ".dylib");
#else
  return concat("lib", name, ".so");
#endif
}

fs::path file_holding(const void* address) {
  Dl_info info{};
  if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) return {};
  const fs::path file = info.dli_fname;
  // A relative name was relative to the working directory at start, which may have changed.
  std::error_code gone;
  return file.has_parent_path() ? fs::canonical(file, gone) : program_file();
}

#endif

namespace {
// Found as the library loads, before the program can change its working directory.
const fs::path& own_file() {
  static const auto& file = *new fs::path(file_holding(reinterpret_cast<void*>(&bundled_folders)));
  return file;
}
[[maybe_unused]] const fs::path& own_file_at_start = own_file();
}  // namespace

std::vector<SearchFolder> bundled_folders() {
  const fs::path program = program_file().parent_path();
  std::vector<SearchFolder> folders;
  const auto add = [&](const fs::path& folder, const char* origin) {
    if (folder.is_absolute() && std::ranges::count(folders, folder, &SearchFolder::path) == 0) {
      folders.push_back({folder, origin});
    }
  };
  add(own_file().parent_path(), "beside Mortar");
  add(program, "beside the program");
  add(program.parent_path() / "lib", "the program's lib folder");
  return folders;
}

}  // namespace mortar::detail
