#pragma once

// Marks what the shared libraries export; everything else is hidden. The API has no variables, so a
// Windows program needs no dllimport, and the same headers serve a static build.
#if !defined(_WIN32)
#define MORTAR_API __attribute__((visibility("default")))
#elif defined(MORTAR_BUILDING_DLL)
#define MORTAR_API __declspec(dllexport)
#else
#define MORTAR_API
#endif

// Marks a parameter, or after a member function its object, that the result borrows from. Clang
// then warns of a result that outlives it.
#if __has_cpp_attribute(clang::lifetimebound)
#define MORTAR_LIFETIMEBOUND [[clang::lifetimebound]]
#else
#define MORTAR_LIFETIMEBOUND
#endif
