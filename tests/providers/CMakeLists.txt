add_library(faulty_provider MODULE EXCLUDE_FROM_ALL faulty_provider.cpp)
target_link_libraries(faulty_provider PRIVATE Ort::headers)
set_target_properties(faulty_provider PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

mortar_add_test(providers SOURCES fallback_test.cpp options_test.cpp verification_test.cpp
  LIBRARIES mortar Ort::headers)
target_compile_definitions(providers_test PRIVATE
  "MORTAR_TEST_BUILT=\"${PROJECT_BINARY_DIR}/tests\""
  "MORTAR_FAULTY_PROVIDER=\"$<TARGET_FILE:faulty_provider>\"")
add_dependencies(providers_test faulty_provider)

target_sources(providers_test PRIVATE why_not_fast_cpu_test.cpp)

# The rest needs Intel's plug-in, SwiftShader and stand-ins for CUDA, all for Linux x64.
if(portable_tests_only)
  return()
endif()
target_sources(providers_test PRIVATE captured_graphs_test.cpp openvino_test.cpp webgpu_test.cpp)

# The faulty provider under CUDA's name, for a machine that has CUDA but not cuDNN.
add_library(faulty_cuda MODULE EXCLUDE_FROM_ALL faulty_provider.cpp)
target_link_libraries(faulty_cuda PRIVATE Ort::headers)
target_compile_definitions(faulty_cuda PRIVATE PROVIDER_NAME="cuda")
target_compile_options(faulty_cuda PRIVATE -O0)
set_target_properties(faulty_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
add_dependencies(providers_test faulty_cuda)

# Stand-ins for two CUDA libraries, one of which needs the other and has no path to it.
foreach(name cudart cublas)
  add_library(fake_${name} SHARED EXCLUDE_FROM_ALL fake_cuda_library.cpp)
  set_target_properties(fake_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 99 SKIP_BUILD_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/fake-cuda/${name}/lib")
endforeach()
target_link_libraries(fake_cublas PRIVATE -Wl,--no-as-needed fake_cudart)
add_dependencies(providers_test fake_cublas)

# Intel's plug-in offers no device on other makers' processors. Sanitizers do not run under QEMU.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_test(NAME openvino-emulated
    COMMAND qemu-x86_64 -cpu Haswell $<TARGET_FILE:providers_test> --gtest_filter=OpenVino*)
  set_tests_properties(openvino-emulated PROPERTIES
    ENVIRONMENT ORT_DISABLE_TELEMETRY=1 FAIL_REGULAR_EXPRESSION SKIPPED)
endif()
