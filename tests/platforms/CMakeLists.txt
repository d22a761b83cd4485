mortar_add_test(platforms SOURCES paths_test.cpp LIBRARIES mortar)
if(TARGET mortar_example_ops)
  add_dependencies(platforms_test mortar_example_ops)
  target_compile_definitions(platforms_test
    PRIVATE "MORTAR_EXAMPLE_OPS=\"$<TARGET_FILE:mortar_example_ops>\"")
endif()
if(WIN32)
  target_sources(platforms_test PRIVATE windows_test.cpp)
endif()

if(CMAKE_CROSSCOMPILING AND TARGET mortar_fast_cpu)
  mortar_add_test(fast_cpu_models SOURCES real_models_test.cpp LIBRARIES mortar)
  add_dependencies(fast_cpu_models_test mortar_fast_cpu)
endif()

if(CMAKE_CROSSCOMPILING AND WIN32 AND TARGET mortar_cli)
  add_test(NAME command COMMAND pytest tests/platforms/windows_command.py
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(command PROPERTIES ENVIRONMENT "MORTAR_BUILD_DIR=${PROJECT_BINARY_DIR}")
endif()
