find_package(GTest REQUIRED)
add_custom_target(tests)
include_directories(SYSTEM "${MORTAR_PROTOZERO_INCLUDE_DIR}" "${MORTAR_DLPACK_INCLUDE_DIR}")

set(MORTAR_TEST_ASSETS "${ORT_CACHE_DIR}/assets" CACHE PATH "The folder of assets.toml's entries")
# Only a build for this machine, on Linux, has all that the whole suite needs.
if(CMAKE_CROSSCOMPILING OR NOT LINUX)
  set(portable_tests_only TRUE)
  include(platforms/exclusions.cmake)
  list(JOIN excluded_tests : filter)
  set(filter "--gtest_filter=-${filter}")
endif()

# mortar_add_test(<name> [OLD_RUNTIMES] SOURCES <file>... [LIBRARIES <target>...]): the program
# <name>_test. With OLD_RUNTIMES it also runs on ONNX Runtime 1.20 and 1.17.
function(mortar_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg OLD_RUNTIMES "" "SOURCES;LIBRARIES")
  set(target ${name}_test)
  add_executable(${target} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_include_directories(${target}
    PRIVATE "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/src")
  target_compile_definitions(${target} PRIVATE "MORTAR_TEST_ASSETS=\"${MORTAR_TEST_ASSETS}\"")
  # Optimising tests costs more time than it saves.
  target_compile_options(${target} PRIVATE ${MORTAR_UNOPTIMISED})
  add_dependencies(tests ${target})
  add_test(NAME ${name} COMMAND ${target} ${filter})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ORT_DISABLE_TELEMETRY=1 TIMEOUT 900)
  if(arg_OLD_RUNTIMES)
    foreach(runtime ort-1-20 ort-1-17)
      add_test(NAME ${name}-${runtime} COMMAND ${target} ${filter})
      set_tests_properties(${name}-${runtime} PROPERTIES TIMEOUT 900
        ENVIRONMENT "ORT_DISABLE_TELEMETRY=1;ORT_DYLIB_PATH=${MORTAR_TEST_ASSETS}/${runtime}")
    endforeach()
  endif()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "*/CMakeLists.txt")
foreach(suite IN LISTS suites)
  get_filename_component(folder "${suite}" DIRECTORY)
  if(NOT portable_tests_only OR folder IN_LIST suites_that_cross)
    add_subdirectory("${folder}")
  endif()
endforeach()
