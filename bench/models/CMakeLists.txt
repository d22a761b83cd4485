mortar_add_benchmark(fma_peak SOURCES peak.cpp)
target_compile_options(fma_peak_bench PRIVATE -ffp-contract=fast)
