mortar_add_test(session
  SOURCES async_test.cpp run_test.cpp value_kinds_test.cpp
  LIBRARIES mortar Ort::headers)
