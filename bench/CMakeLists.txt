add_custom_target(benchmarks)

# mortar_add_benchmark(<name> SOURCES <file>... [LIBRARIES <target>...]): the program <name>_bench.
function(mortar_add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_bench EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(${name}_bench PRIVATE ${arg_LIBRARIES})
  target_include_directories(${name}_bench PRIVATE "${PROJECT_SOURCE_DIR}/bench")
  add_dependencies(benchmarks ${name}_bench)
endfunction()

file(GLOB benchmarks CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "*/CMakeLists.txt")
foreach(benchmark IN LISTS benchmarks)
  get_filename_component(folder "${benchmark}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
