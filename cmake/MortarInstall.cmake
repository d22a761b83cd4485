# Install rules. The folders are bin and lib on every system, because that is where Mortar looks for
# the runtime, and every path is relative, so the prefix can be moved.

include(CMakePackageConfigHelpers)
option(MORTAR_INSTALL_RUNTIME "Install ONNX Runtime with Mortar" ON)

mortar_install_dlls()
get_property(libraries GLOBAL PROPERTY MORTAR_PUBLIC_LIBRARIES)
if(TARGET mortar_fast_cpu)
  set_target_properties(mortar_fast_cpu PROPERTIES EXPORT_NAME fast_cpu)
  list(APPEND libraries mortar_fast_cpu)
endif()
install(TARGETS ${libraries} EXPORT mortar
  RUNTIME DESTINATION bin COMPONENT runtime
  LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT development
  ARCHIVE DESTINATION lib COMPONENT development)
if(TARGET mortar_onnxruntime)
  install(TARGETS mortar_onnxruntime LIBRARY DESTINATION lib COMPONENT runtime)
  install(DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mortar-exec" DESTINATION lib
    COMPONENT runtime PATTERN __pycache__ EXCLUDE)
endif()
if(TARGET mortar_cli)
  install(TARGETS mortar_cli RUNTIME DESTINATION bin COMPONENT runtime)
endif()
if(TARGET mortar_completions)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/share/" DESTINATION share COMPONENT runtime)
endif()
install(DIRECTORY include/mortar DESTINATION include COMPONENT development)
install(FILES LICENSE DESTINATION share/doc/mortar COMPONENT runtime)

set(beside_mortar lib)
if(WIN32)
  set(beside_mortar bin)
endif()
set(pdfium_file "")
if(TARGET mortar_image)
  install(FILES "${MORTAR_PDFIUM_FILE}" DESTINATION ${beside_mortar} COMPONENT runtime)
  install(FILES ${MORTAR_PDFIUM_LICENCES} DESTINATION share/doc/mortar/pdfium COMPONENT runtime)
  get_filename_component(name "${MORTAR_PDFIUM_FILE}" NAME)
  set(pdfium_file "${beside_mortar}/${name}")
endif()

include(MortarVcpkg)
mortar_install_vcpkg_files(${beside_mortar} share/doc/mortar/third-party)

if(MORTAR_INSTALL_RUNTIME)
  install(FILES ${ORT_RUNTIME_FILES} DESTINATION ${beside_mortar} COMPONENT runtime)
  file(GLOB headers "${ORT_INCLUDE_DIR}/onnxruntime*.h")
  install(FILES ${headers} DESTINATION include/onnxruntime COMPONENT development)
  get_filename_component(folder "${ORT_LIBRARY}" DIRECTORY)
  file(GLOB notices "${folder}/LICENSE" "${folder}/ThirdPartyNotices.txt"
                    "${folder}/../LICENSE" "${folder}/../ThirdPartyNotices.txt")
  install(FILES ${notices} DESTINATION share/doc/mortar/onnxruntime COMPONENT runtime)
endif()

set(generated "${PROJECT_BINARY_DIR}/package")
configure_file(cmake/mortarConfig.cmake.in "${generated}/mortarConfig.cmake" @ONLY)
write_basic_package_version_file("${generated}/mortarConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion)
install(EXPORT mortar NAMESPACE mortar:: FILE mortarTargets.cmake
  DESTINATION lib/cmake/mortar COMPONENT development)
install(FILES "${generated}/mortarConfig.cmake" "${generated}/mortarConfigVersion.cmake"
  DESTINATION lib/cmake/mortar COMPONENT development)
install(FILES cmake/FindOrt.cmake cmake/OrtConfig.cmake cmake/OrtConfigVersion.cmake
  cmake/OrtCopy.cmake cmake/OrtFetch.cmake cmake/OrtFunctions.cmake cmake/fetch_package.py
  DESTINATION lib/cmake/Ort COMPONENT development)

# mortar_install_pkg_config(<target> <packages> <packages if static> <flags if static>)
function(mortar_install_pkg_config target requires static_requires static_flags)
  if(NOT BUILD_SHARED_LIBS)
    string(APPEND requires " ${static_requires}")
    set(flags "${static_flags}")
  endif()
  list(TRANSFORM MORTAR_PUBLIC_DEFINITION PREPEND -D OUTPUT_VARIABLE definitions)
  if(TARGET ${target})
    string(REPLACE _ - package ${target})
    configure_file(cmake/mortar.pc.in "${generated}/${package}.pc" @ONLY)
    install(FILES "${generated}/${package}.pc" DESTINATION lib/pkgconfig COMPONENT development)
  endif()
endfunction()

set(core_flags "-pthread -ldl")
if(MORTAR_LINK_RUNTIME)
  get_filename_component(name "${ORT_LIBRARY}" NAME)
  if(APPLE)
    string(APPEND core_flags " \${libdir}/${name}")
  else()
    string(APPEND core_flags " -l:${name}")
  endif()
endif()
mortar_install_pkg_config(mortar "" "" "${core_flags}")
mortar_install_pkg_config(mortar_hub mortar "libcurl libcrypto" "")
mortar_install_pkg_config(mortar_image mortar
  "libhwy libjpeg libpng libtiff-4 libwebpdemux libwebp libexif libopenjp2 libqpdf zlib" "-lgif")
mortar_install_pkg_config(mortar_ocr "mortar-hub mortar-image" "libhwy icu-uc yaml-cpp" "")

if(PROJECT_IS_TOP_LEVEL AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  include(MortarPackage)
endif()
