cmake_minimum_required(VERSION 3.25)
project(mortar VERSION 0.1.0 DESCRIPTION "Run ONNX models from C++" LANGUAGES CXX)

option(BUILD_SHARED_LIBS "Build Mortar as shared libraries" ON)
option(MORTAR_LINK_RUNTIME "Link ONNX Runtime at build time instead of loading it" OFF)
option(MORTAR_BUILD_FAST_CPU "Build the fast-cpu provider (needs Highway)" ON)
option(MORTAR_BUILD_HUB "Build mortar::hub (needs libcurl and OpenSSL)" ON)
option(MORTAR_BUILD_OCR "Build mortar::ocr (needs the hub and the image libraries)" ON)
option(MORTAR_BUILD_CLI "Build the mortar command" ${PROJECT_IS_TOP_LEVEL})
option(MORTAR_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(MORTAR_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MORTAR_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(MortarTargets)

# Mortar compiles against these headers whatever the runtime, and asks for newer calls at run time.
set(ORT_MINIMUM_HEADERS 24)
find_package(Ort REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(src)

if(MORTAR_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(MORTAR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(MORTAR_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
