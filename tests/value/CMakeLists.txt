find_package(rapidcheck REQUIRED)
mortar_add_test(value SOURCES dlpack_test.cpp properties_test.cpp tensor_test.cpp value_test.cpp
  LIBRARIES mortar rapidcheck)
