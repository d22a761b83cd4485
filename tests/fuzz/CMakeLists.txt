if(NOT TARGET mortar_ocr OR NOT TARGET mortar_commands OR NOT LINUX)
  return()
endif()

find_package(CURL REQUIRED)

set(src "${PROJECT_SOURCE_DIR}/src")
set(cli "${PROJECT_SOURCE_DIR}/cli")
set(fuzz_targets image_targets.cpp model_target.cpp text_targets.cpp value_targets.cpp)
# What the targets call that the shared libraries do not export.
set(hidden graph/encode.cpp hub/source.cpp hub/url.cpp image/bmp.cpp image/codecs.cpp
  model/file_kind.cpp model/interface.cpp)
list(TRANSFORM hidden PREPEND "${src}/")

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=fuzzer")
  # Of OCR and the command, the parsers alone: that leaves out all that downloads.
  set(parsers ocr/config.cpp ocr/dictionary.cpp ocr/unicode.cpp)
  list(TRANSFORM parsers PREPEND "${src}/")
  set(program mortar_fuzz)
  add_executable(${program} EXCLUDE_FROM_ALL fuzzer.cpp ${fuzz_targets} ${hidden} ${parsers}
    "${cli}/convert.cpp" "${cli}/inputs.cpp" "${cli}/json.cpp" "${cli}/json_input.cpp"
    "${cli}/json_table.cpp" "${cli}/value_json.cpp")
  # These sources also hold functions that call the rest of Mortar. The linker drops them.
  target_compile_options(${program} PRIVATE -ffunction-sections -fdata-sections)
  target_link_options(${program} PRIVATE -fsanitize=fuzzer LINKER:--gc-sections,-z,start-stop-gc)
  target_link_libraries(${program} PRIVATE mortar_image mortar_support icuuc)
else()
  set(program fuzz_replay)
  add_executable(${program} EXCLUDE_FROM_ALL replay.cpp ${fuzz_targets} ${hidden})
  target_compile_options(${program} PRIVATE -O0)
  target_link_libraries(${program} PRIVATE mortar_commands mortar_ocr_pipeline mortar_ocr)
  add_dependencies(tests ${program})
  add_test(NAME fuzz_finds COMMAND ${program} "${CMAKE_CURRENT_SOURCE_DIR}/kept")
  set_tests_properties(fuzz_finds PROPERTIES TIMEOUT 300)
endif()

find_package(PkgConfig REQUIRED)
include(MortarYaml)
pkg_check_modules(FUZZ_CODECS REQUIRED IMPORTED_TARGET
  libwebpdemux libwebp libexif libopenjp2 libqpdf zlib)
target_link_libraries(${program} PRIVATE CURL::libcurl PkgConfig::FUZZ_CODECS ${MORTAR_YAML_CPP})
target_include_directories(${program} PRIVATE "${src}" "${cli}" "${PROJECT_SOURCE_DIR}/tests")
