# The library's own objects, so that hidden functions can be tested too.
get_target_property(private_libraries mortar LINK_LIBRARIES)
mortar_add_test(runtime
  SOURCES internals_test.cpp loading_test.cpp thread_pool_test.cpp $<TARGET_OBJECTS:mortar>
          $<TARGET_OBJECTS:mortar_operator_bridge>
  LIBRARIES ${private_libraries} mortar_support)

# These need POSIX. Python drives the scenarios.
if(portable_tests_only)
  return()
endif()
target_sources(runtime_test PRIVATE output_file_test.cpp)
add_executable(process_scenarios EXCLUDE_FROM_ALL process_scenarios.cpp)
target_link_libraries(process_scenarios PRIVATE mortar Ort::headers ${CMAKE_DL_LIBS})
target_include_directories(process_scenarios PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_compile_options(process_scenarios PRIVATE -O0)
add_dependencies(tests process_scenarios)

# Sanitizers' own locks and threads do not survive such forks.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  mortar_add_test(fork SOURCES fork_test.cpp LIBRARIES mortar)
endif()
