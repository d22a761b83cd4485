mortar_add_test(session OLD_RUNTIMES
  SOURCES async_test.cpp binding_test.cpp load_test.cpp options_test.cpp run_test.cpp
          text_locale_test.cpp value_kinds_test.cpp
  LIBRARIES mortar Ort::headers)
target_compile_definitions(session_test PRIVATE
  "MORTAR_TEST_ADAPTER=\"${CMAKE_CURRENT_SOURCE_DIR}/scale.onnx_adapter\"")

# AddressSanitizer has its own operator new, and a DLL does not see the program's.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize" AND NOT WIN32)
  mortar_add_test(allocation SOURCES allocation_test.cpp LIBRARIES mortar Ort::headers)
endif()
