# CPack's settings for the tarball and the .deb. tools/release/stage.py completes each one's tree.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME "mortar-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "The Mortar authors")
set(CPACK_PACKAGE_VENDOR "${CPACK_PACKAGE_CONTACT}")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_PACKAGE_CHECKSUM SHA256)
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "A C++ library and a command for running ONNX models and OCR. It has its own
copy of ONNX Runtime, in /opt/mortar, and leaves the system's alone.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, fonts-dejavu-core, poppler-utils")

set(CPACK_PROJECT_CONFIG_FILE "${PROJECT_BINARY_DIR}/package/prefix.cmake")
file(CONFIGURE OUTPUT "${CPACK_PROJECT_CONFIG_FILE}" @ONLY CONTENT [[
if(CPACK_GENERATOR STREQUAL "DEB")
  set(CPACK_PACKAGING_INSTALL_PREFIX /opt/mortar)
endif()
]])

set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_BINARY_DIR}/package/stage.cmake")
file(CONFIGURE OUTPUT "${CPACK_PRE_BUILD_SCRIPTS}" @ONLY CONTENT [[
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND python3
  "@PROJECT_SOURCE_DIR@/tools/release/stage.py" ${CPACK_GENERATOR} "${CPACK_TEMPORARY_DIRECTORY}")
]])

include(CPack)
