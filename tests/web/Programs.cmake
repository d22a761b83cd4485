# The C++ tests that run in the browser. web/CMakeLists.txt includes this under Emscripten.

set(tests "${PROJECT_SOURCE_DIR}/tests")
mortar_add_web_program(conformance_runner "${tests}/conformance/runner.cpp")

set(MORTAR_GOOGLETEST_SOURCE /usr/src/googletest CACHE PATH "The source folder of GoogleTest")
if(NOT EXISTS "${MORTAR_GOOGLETEST_SOURCE}" OR NOT MORTAR_BUILD_OCR)
  return()
endif()
set(gtest "${MORTAR_GOOGLETEST_SOURCE}/googletest")
set(gmock "${MORTAR_GOOGLETEST_SOURCE}/googlemock")
add_library(googletest STATIC EXCLUDE_FROM_ALL
  "${gtest}/src/gtest-all.cc" "${gtest}/src/gtest_main.cc" "${gmock}/src/gmock-all.cc")
target_include_directories(googletest SYSTEM
  PUBLIC "${gtest}/include" "${gmock}/include" PRIVATE "${gtest}" "${gmock}")
target_compile_definitions(googletest PUBLIC GTEST_HAS_PTHREAD=0)
target_compile_options(googletest PRIVATE -w -O0)

file(GLOB suites CONFIGURE_DEPENDS "${tests}/backends/*_test.cpp" "${tests}/web/*_test.cpp")
mortar_add_web_program(browser_test ${suites})
target_link_libraries(browser_test PRIVATE googletest mortar::ocr Ort::headers)
target_include_directories(browser_test PRIVATE "${tests}")
target_compile_definitions(browser_test PRIVATE "MORTAR_TEST_ASSETS=\"/assets\"")
target_compile_options(browser_test PRIVATE -O0)
