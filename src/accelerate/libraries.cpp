#include "accelerate/libraries.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include <climits>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "accelerate/names.hpp"

namespace mortar::accelerate {
namespace {

constexpr const char* entry_name = "OrtGetApiBase";

/// Empty for code that is in no file, such as a just-in-time compiler's.
const char* file_holding(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "";
}

void* if_loaded(const char* file) {
  return *file != '\0' ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
}

/// The library that exports `entry`, unless it is this one or a copy of it.
void* runtime_holding(const void* entry) {
  void* library = if_loaded(file_holding(entry));
  return library != nullptr && dlsym(library, "MortarInviteFastCpu") == nullptr ? library : nullptr;
}

/// The runtime among `library` and those that it links.
void* runtime_under(void* library) {
  return library != nullptr ? runtime_holding(dlsym(library, entry_name)) : nullptr;
}

void* any_loaded_runtime() {
  std::string found;
  const auto look = [](dl_phdr_info* library, std::size_t, void* result) {
    const std::string_view path = library->dlpi_name;
    if (!path.substr(path.rfind('/') + 1).starts_with("libonnxruntime.so")) return 0;
    *static_cast<std::string*>(result) = path;
    return 1;
  };
  dl_iterate_phdr(look, &found);
  return runtime_under(if_loaded(found.c_str()));
}

std::string beside_this(const char* name) {
  return own_path().substr(0, own_path().rfind('/') + 1) + name;
}

/// Its name may end in any version.
std::string bundled_runtime() {
  std::string pattern;
  for (const char letter : beside_this("libonnxruntime.so")) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  glob_t found{};
  const bool any = glob((pattern + '*').c_str(), 0, nullptr, &found) == 0;
  std::string path = any ? found.gl_pathv[0] : "libonnxruntime.so.1";
  globfree(&found);
  return path;
}

void* open_runtime(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const std::string problem = library != nullptr ? path + " is not ONNX Runtime" : dlerror();
  if (void* runtime = runtime_under(library)) return runtime;
  throw std::runtime_error("there is no runtime to forward to (" + problem + "); set " +
                           runtime_variable + " to the path of libonnxruntime.so");
}

// A relative name holds only until the program changes its working directory.
[[maybe_unused]] const std::string& own_path_at_start = own_path();

}  // namespace

const std::string& own_path() {
  static const std::string& path = *[] {
    const char* name = file_holding(reinterpret_cast<void*>(&own_path));
    char resolved[PATH_MAX];
    return new std::string(realpath(name, resolved) != nullptr ? resolved : name);
  }();
  return path;
}

void* runtime_for(const void* caller) {
  // When this library is preloaded, it also gets the calls of modules that link a runtime
  // privately.
  if (void* linked = runtime_under(if_loaded(file_holding(caller)))) return linked;
  if (void* linked = runtime_holding(dlsym(RTLD_NEXT, entry_name))) return linked;
  const char* named = std::getenv(runtime_variable);
  if (named != nullptr && *named != '\0') return open_runtime(named);
  if (void* loaded = any_loaded_runtime()) return loaded;
  return open_runtime(bundled_runtime());
}

void* find_in_fast_cpu(const char* name) {
  void* library = dlopen(beside_this("libmortar_fast_cpu.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol == nullptr) throw std::runtime_error(dlerror());
  return symbol;
}

}  // namespace mortar::accelerate
