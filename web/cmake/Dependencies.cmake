# The targets that src/ expects of the system, for a build with Emscripten.

include(OrtFetch)

set(ORT_CACHE_DIR "${CMAKE_BINARY_DIR}/mortar-deps")
if(DEFINED ENV{MORTAR_DEPS})
  set(ORT_CACHE_DIR "$ENV{MORTAR_DEPS}")
endif()
_ort_fetch_headers(ORT_INCLUDE_DIR 1.24.2)
if(NOT ORT_INCLUDE_DIR)
  message(FATAL_ERROR "Cannot get ONNX Runtime's headers:${_ort_failures}")
endif()
add_library(Ort::headers INTERFACE IMPORTED)
target_include_directories(Ort::headers INTERFACE "${ORT_INCLUDE_DIR}")
add_library(Threads::Threads INTERFACE IMPORTED)

# These are portable headers, so the system's serve. Each gets a link of its own, because the folder
# that holds them also holds the system's C library.
set(portable_headers "${CMAKE_CURRENT_BINARY_DIR}/portable-headers")
file(MAKE_DIRECTORY "${portable_headers}")
foreach(header dlpack/dlpack.h hwy/highway.h nlohmann/json.hpp protozero/pbf_reader.hpp)
  get_filename_component(library "${header}" DIRECTORY)
  find_path(MORTAR_${library}_HEADERS "${header}" REQUIRED
    PATHS /usr/local/include /usr/include /opt/homebrew/include NO_CMAKE_FIND_ROOT_PATH)
  file(CREATE_LINK "${MORTAR_${library}_HEADERS}/${library}" "${portable_headers}/${library}"
    SYMBOLIC)
endforeach()
include_directories(SYSTEM "${portable_headers}")
set(MORTAR_PROTOZERO_INCLUDE_DIR "${portable_headers}")
set(MORTAR_DLPACK_INCLUDE_DIR "${portable_headers}")

# WebAssembly cannot choose instructions at run time, so Highway needs no library.
add_library(hwy::hwy INTERFACE IMPORTED)
target_compile_definitions(hwy::hwy INTERFACE HWY_COMPILE_ONLY_STATIC)

add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)

set(MORTAR_ICU_SOURCE "" CACHE PATH "The source folder of ICU, which OCR needs")
set(MORTAR_YAML_CPP_SOURCE "" CACHE PATH "The source folder of yaml-cpp, which OCR needs")
if(MORTAR_BUILD_OCR)
  file(GLOB yaml_sources "${MORTAR_YAML_CPP_SOURCE}/src/*.cpp")
  if(NOT yaml_sources)
    message(FATAL_ERROR "Set MORTAR_YAML_CPP_SOURCE to yaml-cpp's source, or MORTAR_BUILD_OCR=OFF")
  endif()
  add_library(yaml-cpp STATIC ${yaml_sources})
  target_include_directories(yaml-cpp SYSTEM PUBLIC "${MORTAR_YAML_CPP_SOURCE}/include")
  target_compile_options(yaml-cpp PRIVATE -w -Os)
  set_target_properties(yaml-cpp PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

  # The properties of characters and the bidirectional algorithm, which hold their own tables.
  set(icu_folder "${MORTAR_ICU_SOURCE}/source/common")
  if(NOT EXISTS "${icu_folder}/ubidi.cpp")
    message(FATAL_ERROR "Set MORTAR_ICU_SOURCE to ICU's source, or MORTAR_BUILD_OCR=OFF")
  endif()
  set(icu_sources cmemory ubidi ubidi_props ubidiln ubidiwrt uchar ustring utrie2)
  list(TRANSFORM icu_sources REPLACE ".+" "${icu_folder}/\\0.cpp")
  add_library(icu STATIC ${icu_sources})
  add_library(ICU::uc ALIAS icu)
  target_include_directories(icu SYSTEM PUBLIC "${icu_folder}")
  target_compile_definitions(icu PUBLIC U_STATIC_IMPLEMENTATION PRIVATE U_COMMON_IMPLEMENTATION)
  target_compile_options(icu PRIVATE -w -Os)
  set_target_properties(icu PROPERTIES UNITY_BUILD OFF)  # its files share local names
endif()
