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

if(NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

# mortar_add_emulated_pytest(<name> <argument>...)
function(mortar_add_emulated_pytest name)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
  add_test(NAME ${name} COMMAND pytest ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "MORTAR_BUILD_DIR=${PROJECT_BINARY_DIR};MORTAR_EMULATOR=${emulator}")
endfunction()

if(WIN32)
  set(system windows)
else()
  set(system arm64)
  # Every other test runs on a core that has no dot product, and so only on the kernels "neon".
  add_test(NAME fast_cpu-neondot COMMAND qemu-aarch64 -cpu cortex-a76 $<TARGET_FILE:fast_cpu_test>
    --gtest_filter=*EachDot*/neondot)
  set_tests_properties(fast_cpu-neondot PROPERTIES
    PASS_REGULAR_EXPRESSION "PASSED  \\] [1-9]" FAIL_REGULAR_EXPRESSION "FAILED")
endif()
mortar_add_emulated_pytest(command tests/platforms/command.py tests/platforms/${system}_command.py)
mortar_add_emulated_pytest(decoders tests/image)
