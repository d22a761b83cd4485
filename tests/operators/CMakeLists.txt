mortar_add_test(operators SOURCES attributes_test.cpp kernels_test.cpp registration_test.cpp
  LIBRARIES mortar)
if(TARGET mortar_example_ops)
  add_dependencies(operators_test mortar_example_ops)
  target_compile_definitions(operators_test
    PRIVATE "MORTAR_EXAMPLE_OPS=\"$<TARGET_FILE:mortar_example_ops>\"")
endif()
