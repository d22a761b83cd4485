# Settings that every target of this project shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(MORTAR_ORIGIN "$ORIGIN")
if(APPLE)
  set(MORTAR_ORIGIN "@loader_path")
  # CMake would call a plug-in .so, and Mortar looks for the name that libraries have.
  set(CMAKE_SHARED_MODULE_SUFFIX .dylib)
endif()
set(CMAKE_INSTALL_RPATH "${MORTAR_ORIGIN}" "${MORTAR_ORIGIN}/../lib")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Most of a file's time goes into the headers that they all share, so several are compiled as one.
# Names that are local to a file must therefore differ within a target.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)
endif()

find_program(MORTAR_CCACHE ccache)
if(MORTAR_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, checkouts in different places share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      "${CMAKE_COMMAND}" -E env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1
      "${MORTAR_CCACHE}")
endif()
list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER ${MORTAR_OUTER_LAUNCHER})

# libc++ 18 and 19, as in Xcode 16, keep std::stop_token behind a macro. It changes no layout.
if(NOT MSVC AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
  include(CheckCXXSymbolExists)
  check_cxx_symbol_exists(__cpp_lib_jthread version MORTAR_HAS_STOP_TOKEN)
  if(NOT MORTAR_HAS_STOP_TOKEN)
    set(MORTAR_PUBLIC_DEFINITION _LIBCPP_ENABLE_EXPERIMENTAL)
    add_compile_definitions(${MORTAR_PUBLIC_DEFINITION})
  endif()
endif()

if(MSVC)
  # For clang-cl too. Batches of sources have more sections than a plain object file holds.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:/utf-8;/bigobj>")
  # libcurl's header includes windows.h. The others allow the C and POSIX names of functions.
  add_compile_definitions(NOMINMAX _CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
    # Hints for GCC, as pragmas and attributes, and standard types in exported classes.
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:/wd4068;/wd5030;/wd4251;/wd4275>")
  endif()
else()
  set(MORTAR_UNOPTIMISED -O0)
  # Designated initialisers leave fields at their defaults on purpose.
  add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # It takes a source for a header when several are compiled as one.
    add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>")
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
      # It notes each place where GCC 9 would have passed a pair of floats in another way.
      add_compile_options(-Wno-psabi)
    endif()
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports overlaps inside std::string's own operator+ (GCC bug 105329).
    add_compile_options(-Wno-restrict)
  endif()
endif()

if(WIN32)
  # Plug-ins have the same file name from every compiler, and lie where the DLLs that they need do.
  set(CMAKE_SHARED_MODULE_PREFIX "")
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # A caller compiles inline functions for itself, so a DLL need not hold them all.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-keep-inline-dllexport>")
endif()
include(MortarDlls)

# The folders that the libraries are built into. Visual Studio and Xcode have one a configuration.
function(mortar_library_folders result)
  set(folders "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
  get_property(has_several GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_several)
    list(TRANSFORM CMAKE_CONFIGURATION_TYPES PREPEND "${folders}/" OUTPUT_VARIABLE folders)
  endif()
  set(${result} "${folders}" PARENT_SCOPE)
endfunction()

# mortar_add_library(<target> <alias> <sources>...): a public library, mortar::<alias>.
function(mortar_add_library target alias)
  add_library(${target} ${ARGN})
  add_library(mortar::${alias} ALIAS ${target})
  # A minor release may add a field to an options struct, which changes its layout.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${alias} VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_definitions(${target} INTERFACE ${MORTAR_PUBLIC_DEFINITION})
  target_include_directories(${target}
    PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:include>"
    PRIVATE "${PROJECT_SOURCE_DIR}/src")
  set_property(GLOBAL APPEND PROPERTY MORTAR_PUBLIC_LIBRARIES ${target})
  mortar_copy_dlls(${target})
endfunction()
