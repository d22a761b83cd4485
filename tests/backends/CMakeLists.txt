mortar_add_test(backends
  SOURCES feature_test.cpp plain_path_test.cpp
  LIBRARIES mortar Ort::headers)
