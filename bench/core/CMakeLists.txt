mortar_add_benchmark(core SOURCES main.cpp call_overhead.cpp real_model.cpp
  LIBRARIES mortar Ort::headers ${CMAKE_DL_LIBS})
