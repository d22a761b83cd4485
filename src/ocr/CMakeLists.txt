if(NOT TARGET mortar_image)
  message(FATAL_ERROR "MORTAR_BUILD_OCR needs MORTAR_BUILD_IMAGE")
endif()
if(NOT EMSCRIPTEN)
  find_package(hwy REQUIRED)
  find_package(yaml-cpp REQUIRED)
endif()

# From pixels to text. It needs no codec, network or file system.
add_library(mortar_ocr_pipeline OBJECT
  ../image/warp.cpp
  argmax.cpp
  classifier.cpp
  config.cpp
  ctc.cpp
  detector.cpp
  dictionary.cpp
  geometry.cpp
  ink.cpp
  job.cpp
  large_print.cpp
  layout.cpp
  network.cpp
  orientation.cpp
  reader.cpp
  reading_order.cpp
  recogniser.cpp
  row_ink.cpp
  scale.cpp
  spaces.cpp
  strays.cpp
  text_map.cpp
  tsv.cpp
  unicode.cpp
  words.cpp
  workers.cpp
  writer.cpp)
if(BUILD_SHARED_LIBS)
  # Helpers that mortar::image does not export.
  target_sources(mortar_ocr_pipeline PRIVATE ../image/pixels.cpp)
endif()
target_include_directories(mortar_ocr_pipeline PUBLIC "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(mortar_ocr_pipeline PUBLIC mortar_image hwy::hwy yaml-cpp Threads::Threads)
target_compile_definitions(mortar_ocr_pipeline PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4)")

# A browser downloads models for itself.
if(EMSCRIPTEN)
  return()
endif()
if(NOT TARGET mortar_hub)
  message(FATAL_ERROR "MORTAR_BUILD_OCR needs MORTAR_BUILD_HUB")
endif()

mortar_add_library(mortar_ocr ocr
  model_folder.cpp
  model_hub.cpp)
target_sources(mortar_ocr
  PRIVATE $<TARGET_OBJECTS:mortar_ocr_pipeline> ${support_if_shared})
target_link_libraries(mortar_ocr
  PUBLIC mortar mortar_hub mortar_image
  PRIVATE hwy::hwy yaml-cpp Threads::Threads)
