# The provider uses Highway's headers alone, so that it has no library to find at run time.
find_path(MORTAR_HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)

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
  graph/gain.cpp
  graph/graph.cpp
  graph/importer.cpp
  graph/partition.cpp
  graph/source.cpp
  kernels/cubics.cpp
  kernels/dispatch.cpp
  machine.cpp
  plan/execute.cpp
  plan/memory.cpp
  plan/plan.cpp
  plan/planner.cpp
  plan/program.cpp
  plan/stages.cpp
  plan/tensor.cpp
  steps/convolution.cpp
  steps/copy.cpp
  steps/elementwise.cpp
  steps/geometry.cpp
  steps/normalisation.cpp
  steps/products.cpp
  steps/reduction.cpp
  steps/resample.cpp
  steps/step.cpp
  steps/transposed.cpp
  steps/weights.cpp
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

# mortar_add_kernels(<isa> <definition>...): the kernels for the Highway target so defined.
function(mortar_add_kernels isa)
  set(target mortar_fast_cpu_${isa})
  add_library(${target} OBJECT
    kernels/elementwise.cpp
    kernels/movement.cpp
    kernels/multiply.cpp
    kernels/reductions.cpp
    kernels/table.cpp
    kernels/windows.cpp
    kernels/winograd.cpp
    kernels/winograd_sequence.cpp)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_include_directories(${target} SYSTEM PRIVATE "${MORTAR_HIGHWAY_INCLUDE_DIR}")
  target_compile_definitions(${target} PRIVATE
    MORTAR_ISA=${isa} MORTAR_ISA_KERNELS=${isa}_kernels HWY_DISABLE_PCLMUL_AES ${ARGN})
  # Contraction would round a value differently from one tile shape to the next.
  target_compile_options(${target} PRIVATE ${optimisation} -ffp-contract=off -fno-math-errno)
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC takes Windows' stack to be aligned for wide vectors, which it is not (GCC bug 54412).
    target_compile_options(${target} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
  target_sources(mortar_fast_cpu_engine PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  mortar_add_kernels(avx512 HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_AVX3)
  mortar_add_kernels(avx2 HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_AVX2)
  target_compile_definitions(mortar_fast_cpu_engine PRIVATE MORTAR_X86_KERNELS)
  # The linter reads each source once.
  set_target_properties(mortar_fast_cpu_avx2 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  mortar_add_kernels(neon HWY_COMPILE_ONLY_STATIC)
  target_compile_definitions(mortar_fast_cpu_engine PRIVATE MORTAR_NEON_KERNELS)
endif()
mortar_add_kernels(portable HWY_COMPILE_ONLY_SCALAR)
set_target_properties(mortar_fast_cpu_portable PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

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
elseif(WIN32)
  target_sources(mortar_fast_cpu PRIVATE exports.def)
  # A program from another compiler has none of MinGW's DLLs.
  target_link_options(mortar_fast_cpu PRIVATE $<$<BOOL:${MINGW}>:-static>)
endif()
