if(NOT EMSCRIPTEN)
  find_package(hwy REQUIRED)
  find_package(yaml-cpp REQUIRED)
endif()

# From pixels to text. It needs no codec, network or file system.
add_library(mortar_ocr_pipeline OBJECT
  ../image/pixels.cpp
  ../image/resize.cpp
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
target_include_directories(mortar_ocr_pipeline PUBLIC "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(mortar_ocr_pipeline PUBLIC mortar hwy::hwy yaml-cpp Threads::Threads)
target_compile_definitions(mortar_ocr_pipeline PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4)")

# A browser decodes images and downloads models for itself.
if(EMSCRIPTEN)
  return()
endif()
if(NOT TARGET mortar_hub)
  message(FATAL_ERROR "MORTAR_BUILD_OCR needs MORTAR_BUILD_HUB")
endif()

find_package(GIF 5.1 REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(MORTAR_CODECS REQUIRED IMPORTED_TARGET
  libwebpdemux libwebp libexif libopenjp2>=2.5 libqpdf>=11 zlib)

mortar_add_library(mortar_ocr ocr
  ../image/bmp.cpp
  ../image/codecs.cpp
  ../image/deflate.cpp
  ../image/document.cpp
  ../image/gif.cpp
  ../image/jpeg.cpp
  ../image/jpeg2000.cpp
  ../image/pdf.cpp
  ../image/pdf_index.cpp
  ../image/pdf_objects.cpp
  ../image/pdf_repair.cpp
  ../image/pdf_streams.cpp
  ../image/pdf_survey.cpp
  ../image/png.cpp
  ../image/pnm.cpp
  ../image/subprocess.cpp
  ../image/tiff.cpp
  ../image/tiff_file.cpp
  ../image/webp.cpp
  model_folder.cpp
  model_hub.cpp)
target_sources(mortar_ocr
  PRIVATE $<TARGET_OBJECTS:mortar_ocr_pipeline> ${support_if_shared})
target_link_libraries(mortar_ocr
  PUBLIC mortar mortar_hub
  PRIVATE hwy::hwy yaml-cpp Threads::Threads GIF::GIF JPEG::JPEG PNG::PNG TIFF::TIFF
          PkgConfig::MORTAR_CODECS)
# qpdf 11 warns unless it is told that its old pointer class is not wanted.
target_compile_definitions(mortar_ocr PRIVATE POINTERHOLDER_TRANSITION=4)
