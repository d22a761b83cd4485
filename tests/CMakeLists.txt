find_package(GTest REQUIRED)
add_custom_target(tests)

# mortar_add_test(<name> SOURCES <file>... [LIBRARIES <target>...]): the program <name>_test.
function(mortar_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  set(target ${name}_test)
  add_executable(${target} EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_include_directories(${target}
    PRIVATE "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/src")
  target_compile_definitions(${target} PRIVATE
    "MORTAR_TEST_ASSETS=\"${ORT_CACHE_DIR}/assets\"")
  # Optimising tests costs more time than it saves.
  target_compile_options(${target} PRIVATE -O0)
  add_dependencies(tests ${target})
  add_test(NAME ${name} COMMAND ${target})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ORT_DISABLE_TELEMETRY=1 TIMEOUT 900)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "*/CMakeLists.txt")
foreach(suite IN LISTS suites)
  get_filename_component(folder "${suite}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
