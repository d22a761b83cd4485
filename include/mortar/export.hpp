#pragma once

// Marks what the shared libraries export; everything else is hidden.
#if defined(_WIN32)
#define MORTAR_API
#else
#define MORTAR_API __attribute__((visibility("default")))
#endif
