if(TARGET mortar_hub AND UNIX)
  mortar_add_test(hub SOURCES fetch_test.cpp LIBRARIES mortar_hub)
endif()
