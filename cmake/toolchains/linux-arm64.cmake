# Linux arm64 from another Linux, with Debian's cross compiler.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
# Debian keeps some of a library's headers apart, and the linker must find what libraries need.
foreach(_root IN LISTS CMAKE_FIND_ROOT_PATH)
  list(APPEND CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES "${_root}/include/aarch64-linux-gnu")
  string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -Wl,-rpath-link,${_root}/lib/aarch64-linux-gnu")
endforeach()
list(REMOVE_DUPLICATES CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES)
# The oldest common core, so that an instruction newer than ARMv8.0 fails the tests.
# QEMU_LD_PREFIX names the folder that holds the C library.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a53)
include("${CMAKE_CURRENT_LIST_DIR}/target-libraries-only.cmake")
