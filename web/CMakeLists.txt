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
  -sASYNCIFY -sASYNCIFY_STACK_SIZE=262144 -sSTACK_SIZE=1MB
  -sALLOW_MEMORY_GROWTH -sWASM_BIGINT -sDYNAMIC_EXECUTION=0
  -sEXPORT_ES6 -sENVIRONMENT=worker)

# What a program with a `main` links. It is started by runProgram in src/program.ts.
add_library(mortar_web INTERFACE)
add_library(mortar::web ALIAS mortar_web)
target_link_libraries(mortar_web INTERFACE mortar)
target_link_options(mortar_web INTERFACE "--pre-js=${CMAKE_CURRENT_SOURCE_DIR}/runtime/exit.js"
  -sEXIT_RUNTIME -sEXCEPTION_STACK_TRACES -sFORCE_FILESYSTEM -sEXPORTED_RUNTIME_METHODS=FS)

if(MORTAR_BUILD_OCR)
  target_precompile_headers(mortar_ocr_pipeline PRIVATE <algorithm> <filesystem> <future> <map>)
  mortar_add_library(mortar_ocr ocr
    ocr/no_hub.cpp ../src/ocr/model_folder.cpp $<TARGET_OBJECTS:mortar_ocr_pipeline>)
  target_link_libraries(mortar_ocr PUBLIC mortar mortar_image PRIVATE ICU::uc yaml-cpp)

  add_executable(mortar_ocr_module ocr/exports.cpp)
  set_target_properties(mortar_ocr_module PROPERTIES OUTPUT_NAME mortar_ocr)
  target_link_libraries(mortar_ocr_module PRIVATE mortar::ocr)
  target_compile_options(mortar_ocr_module PRIVATE -Os)
  target_link_options(mortar_ocr_module PRIVATE --no-entry
    -sEXPORTED_FUNCTIONS=_malloc,_free,_mortar_ocr_load,_mortar_ocr_recognise
    -sEXPORTED_RUNTIME_METHODS=ccall)
endif()

# mortar_add_web_program(<name> <source>...): one of this project's own, built only when asked for.
function(mortar_add_web_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PRIVATE mortar::web)
  # Optimising the whole module would take longer than all else.
  target_compile_options(${name} PRIVATE -O1)
  target_link_options(${name} PRIVATE -O1)
endfunction()

if(MORTAR_BUILD_EXAMPLES)
  mortar_add_web_program(example example/example.cpp)
endif()
if(MORTAR_BUILD_BENCHMARKS)
  mortar_add_web_program(time_model ../bench/web/time_model.cpp)
endif()
if(MORTAR_BUILD_TESTS)
  include(../tests/web/Programs.cmake)
endif()
