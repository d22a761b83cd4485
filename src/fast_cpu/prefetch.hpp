#pragma once

// Fetches the line at an address, which need not exist, into the second cache. These are macros
// because GCC takes a function that only prefetches to have no effect, and may drop calls to it.

#if defined(__GNUC__) || defined(__clang__)
#define MORTAR_PREFETCH(address) __builtin_prefetch(address, 0, 2)
#define MORTAR_PREFETCH_TO_WRITE(address) __builtin_prefetch(address, 1, 2)
#define MORTAR_PREFETCH_TO_FIRST_CACHE(address) __builtin_prefetch(address)
#else
#include <intrin.h>
#if defined(_M_X64)
#define MORTAR_PREFETCH(address) _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T1)
#define MORTAR_PREFETCH_TO_FIRST_CACHE(address) \
  _mm_prefetch(reinterpret_cast<const char*>(address), _MM_HINT_T0)
#else
#define MORTAR_PREFETCH(address) __prefetch(address)
#define MORTAR_PREFETCH_TO_FIRST_CACHE(address) __prefetch(address)
#endif
#define MORTAR_PREFETCH_TO_WRITE(address) MORTAR_PREFETCH(address)
#endif
