mortar_add_test(value SOURCES dlpack_test.cpp tensor_test.cpp value_test.cpp LIBRARIES mortar)

# A cross build has no RapidCheck.
if(NOT portable_tests_only)
  find_package(rapidcheck REQUIRED)
  target_sources(value_test PRIVATE properties_test.cpp)
  target_link_libraries(value_test PRIVATE rapidcheck)
endif()
