#include "entry.hpp"

#if defined(_WIN32)

#include <vector>

#include "support/windows.hpp"

#if defined(__MINGW32__)
// No shell on Windows expands *.png, so the C library is asked to.
extern "C" {
int _dowildcard = 1;
}
#endif

// The arguments of main() are in the system's code page, which lacks most characters.
int wmain(int argc, wchar_t** argv) {
  std::vector<std::string> texts(argc);
  std::vector<const char*> arguments(argc + 1);
  for (int at = 0; at < argc; ++at) {
    texts[at] = mortar::detail::narrow(argv[at]);
    arguments[at] = texts[at].c_str();
  }
  return mortar::cli::run(argc, arguments.data());
}

#else

int main(int argc, char** argv) { return mortar::cli::run(argc, argv); }

#endif
