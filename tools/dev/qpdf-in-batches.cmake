# Read by qpdf's own build. It compiles several times faster in batches, which these do not suit.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 20)
cmake_language(DEFER CALL set_source_files_properties
  libqpdf/qpdf-c.cc libqpdf/qpdflogger-c.cc libqpdf/sha2.c libqpdf/sha2big.c
  DIRECTORY libqpdf PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
cmake_language(DEFER CALL set_property TARGET libqpdf_object
  PROPERTY UNITY_BUILD_CODE_BEFORE_INCLUDE "#undef QPDF_ASSERT_H\n#define BITS_WRITE 1")
