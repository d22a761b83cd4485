if(NOT EMSCRIPTEN)
  find_package(hwy REQUIRED)
endif()

# Pixels in memory. These need no codec or file system.
mortar_add_library(mortar_image image
  blend.cpp
  image.cpp
  pixels.cpp
  preprocess.cpp
  resample.cpp)
# Highway includes it again for each instruction set.
set_source_files_properties(blend.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(mortar_image PUBLIC mortar PRIVATE hwy::hwy)
target_compile_definitions(mortar_image PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4)")

# A browser decodes images for itself.
if(EMSCRIPTEN)
  return()
endif()

find_package(GIF 5.1 REQUIRED)
find_package(JPEG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(MORTAR_CODECS REQUIRED IMPORTED_TARGET
  libwebpdemux libwebp libexif libopenjp2>=2.5 libqpdf>=11 zlib)
include(MortarPdfium)
set_target_properties(mortar_image PROPERTIES MORTAR_PDFIUM_FILE "${MORTAR_PDFIUM_FILE}")

target_sources(mortar_image PRIVATE
  bmp.cpp
  codecs.cpp
  deflate.cpp
  document.cpp
  fax.cpp
  gif.cpp
  jpeg.cpp
  jpeg2000.cpp
  pdf.cpp
  pdf_font.cpp
  pdf_forms.cpp
  pdf_index.cpp
  pdf_objects.cpp
  pdf_output.cpp
  pdf_picture.cpp
  pdf_repair.cpp
  pdf_source.cpp
  pdf_streams.cpp
  pdf_survey.cpp
  pdf_text.cpp
  pdfium.cpp
  png.cpp
  pnm.cpp
  preprocessor_config.cpp
  tiff.cpp
  tiff_file.cpp
  webp.cpp
  ${support_if_shared})
if(BUILD_SHARED_LIBS)
  # The core does not export its loader.
  target_sources(mortar_image PRIVATE ../runtime/shared_library.cpp)
endif()
target_link_libraries(mortar_image
  PRIVATE ${CMAKE_DL_LIBS} Threads::Threads GIF::GIF JPEG::JPEG PNG::PNG TIFF::TIFF
          PkgConfig::MORTAR_CODECS)
# A static qpdf must come before libjpeg, which it needs. CMake keeps that order only for files.
target_link_libraries(PkgConfig::MORTAR_CODECS INTERFACE ${JPEG_LIBRARIES})
target_link_libraries(mortar_image PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# It reads one small file, so optimising the JSON parser would only slow the build.
set_source_files_properties(preprocessor_config.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>")
# qpdf 11 warns unless it is told that its old pointer class is not wanted.
target_compile_definitions(mortar_image PRIVATE POINTERHOLDER_TRANSITION=4)
