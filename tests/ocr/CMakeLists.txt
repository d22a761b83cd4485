if(NOT TARGET mortar_ocr)
  return()
endif()

mortar_add_test(ocr SOURCES reader_test.cpp LIBRARIES mortar_ocr)
target_compile_definitions(ocr_test PRIVATE
  "MORTAR_OCR_SAMPLE=\"${PROJECT_SOURCE_DIR}/docs/images/receipt.png\"")

mortar_add_test(ocr_parts
  SOURCES layout_test.cpp text_test.cpp tsv_test.cpp workers_test.cpp
  LIBRARIES mortar_ocr_pipeline mortar_ocr)
