if(NOT TARGET mortar_ocr)
  return()
endif()

mortar_add_test(image SOURCES pixels_test.cpp LIBRARIES mortar_ocr_pipeline mortar_ocr)

add_executable(image_convert EXCLUDE_FROM_ALL convert.cpp)
target_link_libraries(image_convert PRIVATE mortar_image)
add_dependencies(tests image_convert)
