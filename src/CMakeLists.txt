find_path(MORTAR_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
find_path(MORTAR_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
include_directories(SYSTEM "${MORTAR_PROTOZERO_INCLUDE_DIR}" "${MORTAR_DLPACK_INCLUDE_DIR}")
if(WIN32 AND BUILD_SHARED_LIBS)
  add_compile_definitions(MORTAR_BUILDING_DLL)
endif()

# Helpers that each library keeps a private copy of.
add_library(mortar_support OBJECT support/files.cpp support/names.cpp support/output_file.cpp)
target_include_directories(mortar_support
  PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
# A static library that links the core uses the core's copy.
set(support_if_shared "$<$<BOOL:${BUILD_SHARED_LIBS}>:$<TARGET_OBJECTS:mortar_support>>")

mortar_add_library(mortar mortar
  graph/attribute.cpp graph/embed.cpp graph/encode.cpp graph/graph.cpp graph/rewrite.cpp
  graph/weight_files.cpp graph/writer.cpp
  model/file_kind.cpp model/interface.cpp model/mapped_file.cpp model/model_info.cpp
  providers/amd.cpp providers/cpu.cpp providers/intel.cpp providers/npu.cpp providers/nvidia.cpp
  providers/plugins.cpp providers/portable.cpp providers/preload_cuda.cpp providers/provider.cpp
  providers/registration.cpp providers/system.cpp
  runtime/cores.cpp runtime/environment.cpp runtime/error.cpp runtime/features.cpp
  runtime/fork_locks.cpp runtime/hooked_thread.cpp runtime/logging.cpp runtime/plugin_registry.cpp
  runtime/process.cpp runtime/runtime.cpp runtime/search.cpp runtime/shared_library.cpp
  session/attempt.cpp session/carried.cpp session/loop.cpp session/provider_list.cpp
  session/adapted_model.cpp session/alarm.cpp session/allocator.cpp session/backend_limits.cpp
  session/background.cpp session/binding.cpp session/call.cpp session/captured_graphs.cpp
  session/compile.cpp session/device_copy.cpp session/external_data.cpp session/load.cpp
  session/lora_adapter.cpp session/native_options.cpp session/open.cpp session/operators.cpp
  session/placement.cpp session/prepared_call.cpp session/probe.cpp session/quantized.cpp
  session/report.cpp session/run.cpp session/run_control.cpp session/session.cpp
  session/shared_weights.cpp session/signature_check.cpp session/text_locale.cpp session/verify.cpp
  value/compare.cpp value/device.cpp value/dlpack.cpp value/element_type.cpp
  value/native_memory.cpp value/native_value.cpp value/npy.cpp value/npy_header.cpp value/pb.cpp
  value/print.cpp value/random.cpp value/shape.cpp value/tensor.cpp value/tensor_proto.cpp
  value/value.cpp
  session/explanation.cpp session/fast_cpu_account.cpp)
target_sources(mortar PRIVATE $<TARGET_OBJECTS:mortar_support>)
target_link_libraries(mortar
  PRIVATE $<BUILD_INTERFACE:Ort::headers> Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(runtime/runtime.cpp
  PROPERTIES COMPILE_DEFINITIONS "MORTAR_VERSION=\"${PROJECT_VERSION}\"")
if(MORTAR_LINK_RUNTIME)
  target_compile_definitions(mortar PRIVATE MORTAR_LINK_RUNTIME)
  target_link_libraries(mortar PRIVATE Ort::Ort)
endif()

# The loader looks beside the library, so programs in the build tree find this runtime.
mortar_library_folders(folders)
foreach(folder IN LISTS folders)
  file(COPY ${ORT_RUNTIME_FILES} DESTINATION "${folder}")
endforeach()

add_subdirectory(operators)

# Each optional part has a folder with its own CMakeLists.txt.
foreach(part fast_cpu hub image ocr)
  string(TOUPPER "MORTAR_BUILD_${part}" wanted)
  if(${wanted})
    add_subdirectory(${part})
  endif()
endforeach()
if(MORTAR_BUILD_ACCELERATE AND MORTAR_BUILD_FAST_CPU AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_subdirectory(accelerate)
endif()
