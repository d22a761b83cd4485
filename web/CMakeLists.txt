# Mortar for the browser. The top folder hands over to this one under Emscripten.

set(BUILD_SHARED_LIBS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set(MORTAR_BUILD_FAST_CPU OFF)
set(MORTAR_BUILD_HUB OFF)
# ccache cannot keep what uses a precompiled header.
set(CMAKE_CXX_COMPILER_LAUNCHER "")

# Asyncify cannot wait inside a catch block with WebAssembly's own exceptions, and a load does.
# libc++ 18 keeps std::stop_token behind the second flag.
set(language_flags -fexceptions -D_LIBCPP_ENABLE_EXPERIMENTAL -msimd128)
add_compile_options(${language_flags})

include(cmake/Dependencies.cmake)
add_subdirectory(../src src)

# onnxruntime-web takes the place of the search for a library, and the browser counts the cores.
set_source_files_properties(../src/runtime/cores.cpp ../src/runtime/search.cpp
  TARGET_DIRECTORY mortar PROPERTIES HEADER_FILE_ONLY ON)
file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.cpp)
target_sources(mortar PRIVATE ${runtime_sources})
target_compile_options(mortar PRIVATE -Os INTERFACE ${language_flags})
target_precompile_headers(mortar
  PRIVATE <algorithm> <filesystem> <functional> <future> <map> <sstream> <stop_token> <vector>)
set_property(TARGET mortar APPEND
  PROPERTY INTERFACE_LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/runtime/library.js")
target_link_options(mortar INTERFACE
  -fexceptions
  "--js-library=${CMAKE_CURRENT_SOURCE_DIR}/runtime/library.js"
  -sASYNCIFY -sASYNCIFY_STACK_SIZE=65536 -sSTACK_SIZE=1MB
  -sALLOW_MEMORY_GROWTH -sWASM_BIGINT -sDYNAMIC_EXECUTION=0
  -sEXPORT_ES6 -sENVIRONMENT=worker)

# What a program with a `main` links. It is started by runProgram in src/program.ts.
add_library(mortar_web INTERFACE)
add_library(mortar::web ALIAS mortar_web)
target_link_libraries(mortar_web INTERFACE mortar)
target_link_options(mortar_web INTERFACE -sEXIT_RUNTIME -sEXCEPTION_STACK_TRACES)

if(MORTAR_BUILD_OCR)
  target_precompile_headers(mortar_ocr_pipeline PRIVATE <algorithm> <filesystem> <future> <map>)
  mortar_add_library(mortar_ocr ocr ocr/no_hub.cpp $<TARGET_OBJECTS:mortar_ocr_pipeline>)
  target_link_libraries(mortar_ocr PUBLIC mortar PRIVATE yaml-cpp)

  add_executable(mortar_ocr_module ocr/exports.cpp)
  set_target_properties(mortar_ocr_module PROPERTIES OUTPUT_NAME mortar_ocr)
  target_link_libraries(mortar_ocr_module PRIVATE mortar::ocr)
  target_compile_options(mortar_ocr_module PRIVATE -Os)
  target_link_options(mortar_ocr_module PRIVATE --no-entry
    -sEXPORTED_FUNCTIONS=_malloc,_free,_mortar_ocr_load,_mortar_ocr_recognise
    -sEXPORTED_RUNTIME_METHODS=ccall)
endif()

if(MORTAR_BUILD_EXAMPLES)
  add_executable(example example/example.cpp)
  target_link_libraries(example PRIVATE mortar::web)
  target_link_options(example PRIVATE -O1)
endif()
if(MORTAR_BUILD_TESTS)
  add_executable(session_checks EXCLUDE_FROM_ALL ../tests/web/session_checks.cpp)
  target_link_libraries(session_checks PRIVATE mortar::web)
  target_compile_options(session_checks PRIVATE -O1)
  target_link_options(session_checks PRIVATE -O1)
endif()
