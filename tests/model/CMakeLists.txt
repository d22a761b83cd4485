mortar_add_test(model SOURCES model_info_test.cpp LIBRARIES mortar)
