if(TARGET mortar_fast_cpu)
  mortar_add_test(fast_cpu
    SOURCES dots_test.cpp kernels_test.cpp passes_test.cpp plan_test.cpp threads_test.cpp
            winograd_test.cpp
    LIBRARIES mortar_fast_cpu_engine)
  mortar_add_test(fast_cpu_runtimes
    SOURCES runtimes_test.cpp stop_test.cpp
    LIBRARIES mortar::mortar)
  add_dependencies(fast_cpu_runtimes_test mortar_fast_cpu)
  # AddressSanitizer's dlopen ignores the rpath by which 1.23 finds its companion library.
  set_property(TEST fast_cpu_runtimes APPEND PROPERTY
    ENVIRONMENT "LD_LIBRARY_PATH=${MORTAR_TEST_ASSETS}/ort-1-23")
endif()
