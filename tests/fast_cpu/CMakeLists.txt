if(TARGET mortar_fast_cpu)
  mortar_add_test(fast_cpu
    SOURCES kernels_test.cpp passes_test.cpp plan_test.cpp
    LIBRARIES mortar_fast_cpu_engine)
mortar_add_test(fast_cpu_runtimes SOURCES runtimes_test.cpp LIBRARIES mortar::mortar)
  add_dependencies(fast_cpu_runtimes_test mortar_fast_cpu)
endif()
