# macOS arm64 from Linux, with Clang and the SDK that `./dev test macos` puts together.

# CMake allows rpaths by the version of the macOS that it runs on. It clears this flag after reading
# a toolchain file, so it is asked to read this much again.
set(CMAKE_SHARED_LIBRARY_RUNTIME_C_FLAG "-Wl,-rpath,")
set(CMAKE_USER_MAKE_RULES_OVERRIDE "${CMAKE_CURRENT_LIST_FILE}")
if(CMAKE_SYSTEM_LOADED)
  return()
endif()

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 23.0.0)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_OSX_DEPLOYMENT_TARGET 14.0 CACHE STRING "The oldest macOS")
set(CMAKE_OSX_SYSROOT "$ENV{MORTAR_DEPS}/macos/sdk" CACHE PATH "The SDK")
set(CMAKE_C_COMPILER clang-19)
set(CMAKE_CXX_COMPILER clang++-19)
set(CMAKE_C_COMPILER_TARGET arm64-apple-macos)
set(CMAKE_CXX_COMPILER_TARGET arm64-apple-macos)
set(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-19 CACHE FILEPATH "It changes rpaths")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-fuse-ld=lld")
endforeach()

# ziglang's libc++ has no file of settings. These are Apple's.
string(JOIN " " CMAKE_CXX_FLAGS_INIT "-stdlib++-isystem \"${CMAKE_OSX_SYSROOT}/usr/include/c++/v1\""
  -D_LIBCPP_ABI_VERSION=1 -D_LIBCPP_ABI_NAMESPACE=__1 -D_LIBCPP_PSTL_CPU_BACKEND_SERIAL
  -D_LIBCPP_HARDENING_MODE_DEFAULT=_LIBCPP_HARDENING_MODE_NONE
  -D_LIBCPP_HAS_NO_TIME_ZONE_DATABASE)

include("${CMAKE_CURRENT_LIST_DIR}/target-libraries-only.cmake")
