// Takes the place of libtiff's JBIG codec, and lets the rest of libtiff.a be a shared library.

#include <stdio.h>
#include <tiffio.h>

// With no methods set, libtiff reads such a page's tags and says that it cannot decode its pixels.
int TIFFInitJBIG(TIFF* file, int scheme) {
  (void)file;
  (void)scheme;
  return 1;
}

// The archive was compiled for programs, and on x64 it expects stderr to lie in the same file. The
// linker's --wrap sends it here, and sends __real_stderr to the C library's.
extern FILE* __real_stderr;
FILE* __wrap_stderr;

__attribute__((constructor)) static void find_stderr(void) { __wrap_stderr = __real_stderr; }
