# An operator is one file in ops/, so the build finds them, and lists them for the importer.
file(GLOB operators CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ops/*.cpp)
list(TRANSFORM operators REPLACE "ops/(.*)\\.cpp" "MORTAR_OPERATOR_FILE(\\1)" OUTPUT_VARIABLE lines)
list(JOIN lines "\n" lines)
file(CONFIGURE OUTPUT operator_files.inc CONTENT "${lines}\n")

# Everything but the glue to the runtime, for the provider and its tests.
add_library(mortar_fast_cpu_engine STATIC
  ${operators}
  buffer.cpp
  dims.cpp
  epilogue.cpp
  graph/fold.cpp
  graph/fuse_activations.cpp
  graph/fuse_normalisations.cpp
  graph/fuse_products.cpp
  graph/fuse_quantised.cpp
  graph/gain.cpp
  graph/graph.cpp
  graph/importer.cpp
  graph/partition.cpp
  graph/pieces.cpp
  graph/precision.cpp
  graph/quantised_units.cpp
  graph/sensitivity.cpp
  graph/source.cpp
  machine.cpp
  plan/execute.cpp
  plan/memory.cpp
  plan/plan.cpp
  plan/planner.cpp
  plan/program.cpp
  plan/relay.cpp
  plan/stages.cpp
  plan/tensor.cpp
  steps/bfloat_matrix.cpp
  steps/block_product.cpp
  steps/cache.cpp
  steps/convolution.cpp
  steps/copy.cpp
  steps/elementwise.cpp
  steps/geometry.cpp
  steps/halves.cpp
  steps/integer_product.cpp
  steps/normalisation.cpp
  steps/products.cpp
  steps/quantisation.cpp
  steps/reduced_product.cpp
  steps/reduced_strips.cpp
  steps/reduction.cpp
  steps/resample.cpp
  steps/rotation.cpp
  steps/short_sums.cpp
  steps/step.cpp
  steps/strip_product.cpp
  steps/strips.cpp
  steps/transposed.cpp
  steps/weights.cpp
  steps/window_rows.cpp
  steps/windows.cpp
  steps/winograd.cpp
  steps/winograd_filters.cpp
  steps/winograd_sequence.cpp
  types.cpp)
target_include_directories(mortar_fast_cpu_engine PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(mortar_fast_cpu_engine PUBLIC "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(mortar_fast_cpu_engine PUBLIC Threads::Threads)
# -O3 only makes this code larger and slower to build.
set(optimisation $<$<CONFIG:Release>:-O2>)
target_compile_options(mortar_fast_cpu_engine PRIVATE ${optimisation})

add_subdirectory(kernels)

add_library(mortar_fast_cpu MODULE
  plugin/account.cpp
  plugin/compute.cpp
  plugin/factory.cpp
  plugin/initializers.cpp
  plugin/provider.cpp
  plugin/read_graph.cpp
  plugin/settings.cpp)
target_link_libraries(mortar_fast_cpu PRIVATE mortar_fast_cpu_engine Ort::headers)
target_compile_definitions(mortar_fast_cpu PRIVATE "MORTAR_VERSION=\"${PROJECT_VERSION}\"")
target_compile_options(mortar_fast_cpu PRIVATE ${optimisation})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(mortar_fast_cpu PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
elseif(APPLE)
  foreach(name CreateEpFactories MortarFastCpuListen ReleaseEpFactory)
    target_link_options(mortar_fast_cpu PRIVATE "LINKER:-exported_symbol,_${name}")
  endforeach()
elseif(WIN32)
  target_sources(mortar_fast_cpu PRIVATE exports.def)
  # A program from another compiler has none of MinGW's DLLs.
  target_link_options(mortar_fast_cpu PRIVATE $<$<BOOL:${MINGW}>:-static>)
endif()
