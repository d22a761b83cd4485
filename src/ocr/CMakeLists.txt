if(NOT TARGET mortar_image)
  message(FATAL_ERROR "MORTAR_BUILD_OCR needs MORTAR_BUILD_IMAGE")
endif()
if(NOT EMSCRIPTEN)
  find_package(hwy REQUIRED)
  find_package(nlohmann_json REQUIRED)
  # Mortar needs none of ICU's 30 MB of data, which only the static library can leave out.
  find_library(ICU_UC_LIBRARY_RELEASE NAMES libicuuc.a icuuc)
  find_package(ICU REQUIRED COMPONENTS uc)
endif()

include(MortarYaml)

# From pixels to text. It needs no codec, network or file system.
add_library(mortar_ocr_pipeline OBJECT
  ../image/warp.cpp
  argmax.cpp
  classifier.cpp
  columns.cpp
  config.cpp
  ctc.cpp
  detector.cpp
  dictionary.cpp
  geometry.cpp
  ink.cpp
  job.cpp
  large_print.cpp
  layout.cpp
  markdown.cpp
  network.cpp
  open_tables.cpp
  orientation.cpp
  page_ink.cpp
  paragraphs.cpp
  phrases.cpp
  reader.cpp
  reading_order.cpp
  recogniser.cpp
  row_ink.cpp
  ruled_tables.cpp
  scale.cpp
  spaces.cpp
  strays.cpp
  structure.cpp
  text_map.cpp
  tsv.cpp
  unicode.cpp
  words.cpp
  workers.cpp
  writer.cpp
  xml.cpp)
if(BUILD_SHARED_LIBS)
  # Helpers that mortar::image does not export.
  target_sources(mortar_ocr_pipeline PRIVATE ../image/pixels.cpp)
endif()
# Highway includes these again for each instruction set.
set_source_files_properties(../image/warp.cpp argmax.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(mortar_ocr_pipeline PUBLIC "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(mortar_ocr_pipeline
  PUBLIC mortar_image hwy::hwy ICU::uc ${MORTAR_YAML_CPP} Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json)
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
  model_hub.cpp
  own_text.cpp
  searchable_pdf.cpp)
target_sources(mortar_ocr
  PRIVATE $<TARGET_OBJECTS:mortar_ocr_pipeline> ${support_if_shared})
target_link_libraries(mortar_ocr
  PUBLIC mortar mortar_hub mortar_image
  PRIVATE hwy::hwy ICU::uc ${MORTAR_YAML_CPP} Threads::Threads)
