# Helpers that each library keeps a private copy of.
add_library(mortar_support OBJECT support/files.cpp support/names.cpp)
target_include_directories(mortar_support
  PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")

mortar_add_library(mortar mortar
  graph/attribute.cpp graph/embed.cpp graph/encode.cpp graph/graph.cpp graph/writer.cpp
  model/file_kind.cpp model/mapped_file.cpp model/model_info.cpp
  runtime/error.cpp
  value/device.cpp
  value/dlpack.cpp
  value/element_type.cpp
  value/npy.cpp value/npy_header.cpp value/pb.cpp value/tensor_proto.cpp
  value/print.cpp
  value/shape.cpp
  value/tensor.cpp
  value/value.cpp)
target_sources(mortar PRIVATE $<TARGET_OBJECTS:mortar_support>)
target_link_libraries(mortar
  PRIVATE $<BUILD_INTERFACE:Ort::headers> Threads::Threads ${CMAKE_DL_LIBS})

# The loader looks beside the library, so programs in the build tree find this runtime.
file(COPY ${ORT_RUNTIME_FILES} DESTINATION "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

add_subdirectory(operators)

# Each optional part has a folder with its own CMakeLists.txt.
foreach(part fast_cpu hub ocr)
  string(TOUPPER "MORTAR_BUILD_${part}" wanted)
  if(${wanted} AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${part}")
    add_subdirectory(${part})
  endif()
endforeach()
