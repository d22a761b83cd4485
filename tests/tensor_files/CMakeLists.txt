mortar_add_test(tensor_files SOURCES damage_test.cpp LIBRARIES mortar)

add_executable(convert_tensors EXCLUDE_FROM_ALL convert_tensors.cpp)
target_link_libraries(convert_tensors PRIVATE mortar)
add_dependencies(tests convert_tensors)
