mortar_add_test(graph SOURCES compile_test.cpp graph_test.cpp weight_files_test.cpp
  LIBRARIES mortar)
