if(TARGET mortar_ocr AND TARGET mortar_fast_cpu)
  mortar_add_test(threads SOURCES threads_test.cpp LIBRARIES mortar_ocr)
  add_dependencies(threads_test mortar_fast_cpu)
  target_compile_definitions(threads_test PRIVATE
    "MORTAR_OCR_SAMPLE=\"${PROJECT_SOURCE_DIR}/docs/images/receipt.png\"")
endif()

# For ./dev test abuse alone, so CTest does not list it.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_executable(soak_test EXCLUDE_FROM_ALL soak_test.cpp)
  target_include_directories(soak_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(soak_test PRIVATE mortar GTest::gtest_main)
  target_compile_options(soak_test PRIVATE -O0)
endif()
