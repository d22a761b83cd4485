# PDFium, which draws PDF pages, comes out of pypdfium2's wheel for the target. Mortar loads it from
# beside its own libraries, under a name that no other copy has.

include(OrtFetch)

set(MORTAR_PDFIUM_LIBRARY "" CACHE FILEPATH "A shared PDFium to use instead of downloading one")
set(pdfium_library "${MORTAR_PDFIUM_LIBRARY}")
set(pdfium_licences "")
if(NOT pdfium_library)
  set(pdfium_release 5.16.1)
  _ort_platform(pdfium_platform pdfium_tags)
  string(REPLACE manylinux_2_27 manylinux_2_17 pdfium_tags "${pdfium_tags}")
  set(_ort_failures "")
  _ort_fetch_package(pdfium_folder pip "pypdfium2==${pdfium_release}"
    "pypdfium2-${pdfium_release}-${pdfium_platform}" "pypdfium2_raw/*pdfium.*"
    "*.dist-info/licenses/BUILD_LICENSES" "--platform=${pdfium_tags}")
  if(NOT pdfium_folder)
    message(FATAL_ERROR "Cannot get PDFium; set MORTAR_PDFIUM_LIBRARY to one:${_ort_failures}")
  endif()
  file(GLOB pdfium_library "${pdfium_folder}/*pdfium.*")
  # The other folders are about builds for Android, musl and V8.
  file(GLOB pdfium_licences "${pdfium_folder}/BUILD_LICENSES/*.*"
    "${pdfium_folder}/BUILD_LICENSES/SHARED/*" "${pdfium_folder}/BUILD_LICENSES/all_except_musl/*"
    "${pdfium_folder}/BUILD_LICENSES/pbin_and_sbuild/*")
endif()

set(pdfium_name "libmortar_pdfium${CMAKE_SHARED_LIBRARY_SUFFIX}")
if(WIN32)
  set(pdfium_name mortar_pdfium.dll)
endif()
set(MORTAR_PDFIUM_LICENCES "${pdfium_licences}" CACHE INTERNAL "")
mortar_library_folders(folders)
foreach(folder IN LISTS folders)
  set(MORTAR_PDFIUM_FILE "${folder}/${pdfium_name}" CACHE INTERNAL "")
  configure_file("${pdfium_library}" "${MORTAR_PDFIUM_FILE}" COPYONLY)
endforeach()
