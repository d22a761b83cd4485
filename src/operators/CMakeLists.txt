add_library(mortar_operator_bridge OBJECT
  api.cpp definition.cpp kernel_context.cpp kernel_info.cpp registration.cpp shape_inference.cpp)
target_link_libraries(mortar_operator_bridge PRIVATE mortar_support Ort::headers)
target_compile_options(mortar_operator_bridge
  PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>")
target_sources(mortar PRIVATE $<TARGET_OBJECTS:mortar_operator_bridge>)

# What an operator library needs of Mortar, so that it loads in programs that have no Mortar.
mortar_add_library(mortar_operators operators STATIC
  ../runtime/error.cpp
  ../value/device.cpp
  ../value/element_type.cpp
  ../value/print.cpp
  ../value/shape.cpp
  ../value/tensor.cpp
  ../value/value.cpp
  $<TARGET_OBJECTS:mortar_operator_bridge>
  $<TARGET_OBJECTS:mortar_support>)
target_link_libraries(mortar_operators PRIVATE Threads::Threads)
