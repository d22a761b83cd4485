mortar_add_benchmark(operators SOURCES operators_bench.cpp LIBRARIES mortar Ort::headers)
