# The provider uses Highway's headers alone, so that it has no library to find at run time.
include(MortarHighway)
mortar_find_highway(highway)

target_sources(mortar_fast_cpu_engine
  PRIVATE cubics.cpp dispatch.cpp portable_dots.cpp processor.cpp)
# They come first, since the folder of another library may hold an older Highway too.
target_include_directories(mortar_fast_cpu_engine SYSTEM BEFORE PRIVATE "${highway}")

set(dots block_dots.cpp dots.cpp)
set(floats
  caches.cpp
  elementwise.cpp
  expand.cpp
  finish.cpp
  movement.cpp
  multiply.cpp
  quantise.cpp
  reductions.cpp
  rotate.cpp
  table.cpp
  windows.cpp
  winograd.cpp
  winograd_sequence.cpp)

# Contraction would round a value differently from one tile shape to the next.
set(float_flags -ffp-contract=off -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  # From Visual Studio 2022 on, it contracts only when asked.
  set(float_flags /fp:precise)
elseif(MSVC)
  list(TRANSFORM float_flags PREPEND /clang:)
endif()

# mortar_add_kernels(<isa> SOURCES <file>... DEFINITIONS <definition>... [LINTED]): the
# sources for the Highway target so defined. The linter reads each source once.
function(mortar_add_kernels isa)
  cmake_parse_arguments(PARSE_ARGV 1 arg LINTED "" "SOURCES;DEFINITIONS")
  set(target mortar_fast_cpu_${isa})
  add_library(${target} OBJECT ${arg_SOURCES})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_include_directories(${target} SYSTEM BEFORE PRIVATE "${highway}")
  target_compile_definitions(${target} PRIVATE MORTAR_ISA=${isa} MORTAR_ISA_KERNELS=${isa}_kernels
    MORTAR_ISA_DOTS=${isa}_dots HWY_DISABLE_PCLMUL_AES HWY_HEADER_ONLY ${arg_DEFINITIONS})
  target_compile_options(${target} PRIVATE ${optimisation} ${float_flags})
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC takes Windows' stack to be aligned for wide vectors, which it is not (GCC bug 54412).
    target_compile_options(${target} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
  # Reading Highway takes longer than compiling most of these files.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(NOT arg_LINTED)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  target_sources(mortar_fast_cpu_engine PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_OSX_ARCHITECTURES MATCHES ";")
  message(FATAL_ERROR "fast-cpu builds for one processor at a time. Name one in "
    "CMAKE_OSX_ARCHITECTURES, or set MORTAR_BUILD_FAST_CPU off.")
endif()
_ort_processor(processor)
# Highway takes AVX-512 and NEON from clang-cl, but not from Microsoft's own compiler.
if(processor STREQUAL "x64")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
    target_compile_definitions(mortar_fast_cpu_engine PRIVATE MORTAR_NO_AVX512)
  else()
    set(avx512 HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_AVX3)
    mortar_add_kernels(avx512 SOURCES ${floats} ${dots} short_runs.cpp
      DEFINITIONS ${avx512} LINTED)
    mortar_add_kernels(avx512vnni SOURCES ${dots} DEFINITIONS ${avx512} MORTAR_DOT=MORTAR_DOT_EVEX)
    target_sources(mortar_fast_cpu_engine PRIVATE amx.cpp)
  endif()
  set(avx2 HWY_COMPILE_ONLY_STATIC HWY_BASELINE_TARGETS=HWY_AVX2)
  mortar_add_kernels(avx2 SOURCES ${floats} ${dots} short_runs.cpp DEFINITIONS ${avx2})
  mortar_add_kernels(avxvnni SOURCES ${dots} DEFINITIONS ${avx2} MORTAR_DOT=MORTAR_DOT_VEX)
  target_compile_definitions(mortar_fast_cpu_engine PRIVATE MORTAR_X86_KERNELS)
elseif(processor STREQUAL "arm64" AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  mortar_add_kernels(neon SOURCES ${floats} ${dots} DEFINITIONS HWY_COMPILE_ONLY_STATIC LINTED)
  mortar_add_kernels(neondot SOURCES ${dots}
    DEFINITIONS HWY_COMPILE_ONLY_STATIC MORTAR_DOT=MORTAR_DOT_NEON)
  target_compile_definitions(mortar_fast_cpu_engine PRIVATE MORTAR_NEON_KERNELS)
endif()
mortar_add_kernels(portable SOURCES ${floats} DEFINITIONS HWY_COMPILE_ONLY_SCALAR)
