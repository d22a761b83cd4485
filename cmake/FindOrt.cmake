# Finds or fetches ONNX Runtime: find_package(Ort [version]). docs/building.md has the details.
#
# Reads ORT_ROOT, ORT_SOURCES, ORT_CACHE_DIR, ORT_ARCHIVE_URL, ORT_ARCHIVE_SHA256 and
# ORT_MINIMUM_HEADERS. Defines the targets Ort::Ort and Ort::headers, and ORT_VERSION (1.15.0 is
# 1150), ORT_VERSION_STRING, ORT_INCLUDE_DIR, ORT_LIBRARY and ORT_RUNTIME_FILES.

include(FindPackageHandleStandardArgs)
include("${CMAKE_CURRENT_LIST_DIR}/OrtFetch.cmake")

set(_ort_pinned_library 1.32.0)
set(_ort_pinned_headers 1.24.2)

if(DEFINED ENV{MORTAR_DEPS})
  set(_ort_cache "$ENV{MORTAR_DEPS}")
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(_ort_cache "$ENV{XDG_CACHE_HOME}/mortar-deps")
elseif(DEFINED ENV{HOME})
  set(_ort_cache "$ENV{HOME}/.cache/mortar-deps")
else()
  set(_ort_cache "${CMAKE_BINARY_DIR}/mortar-deps")
endif()
set(ORT_CACHE_DIR "${_ort_cache}" CACHE PATH "Where downloads of ONNX Runtime are kept")
set(ORT_ROOT "$ENV{ORT_ROOT}" CACHE PATH "An unpacked release or a source build of ONNX Runtime")
set(ORT_SOURCES "installed;packages;archive" CACHE STRING "Where to look when ORT_ROOT is empty")
set(ORT_ARCHIVE_URL "" CACHE STRING "A release archive to use in place of the official CPU one")
set(ORT_ARCHIVE_SHA256 "" CACHE STRING "The release archive's SHA-256")

# The archives' own CMake package names folders that they lack, so the files are searched for.
function(_ort_find_headers result)
  find_path(_ort_found onnxruntime_c_api.h ${ARGN} NO_CACHE NO_CMAKE_FIND_ROOT_PATH
    PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session
                  onnxruntime onnxruntime/core/session)
  set(${result} "${_ort_found}" PARENT_SCOPE)
endfunction()

function(_ort_find_library result root)
  set(${result} "" PARENT_SCOPE)
  file(GLOB builds LIST_DIRECTORIES TRUE
    "${root}/build/*/Release" "${root}/build/*/RelWithDebInfo" "${root}/build/*/MinSizeRel")
  foreach(folder "${root}/lib" "${root}/lib64" "${root}" ${builds})
    file(GLOB files "${folder}/libonnxruntime.so*" "${folder}/libonnxruntime.*dylib"
                    "${folder}/onnxruntime.dll")
    if(NOT files)
      file(GLOB files "${folder}/libonnxruntime.a")
    endif()
    if(files)
      list(GET files 0 first)
      file(REAL_PATH "${first}" first)
      set(${result} "${first}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

function(_ort_header_api result folder)
  set(api 0)
  if(folder)
    file(STRINGS "${folder}/onnxruntime_c_api.h" line REGEX "^#define ORT_API_VERSION ")
    string(REGEX MATCH "[0-9]+" api "${line}")
  endif()
  set(${result} ${api} PARENT_SCOPE)
endfunction()

function(_ort_library_version result library headers root)
  get_filename_component(name "${library}" NAME)
  if(name MATCHES "1\\.[0-9]+\\.[0-9]+")
    set(version "${CMAKE_MATCH_0}")
  elseif(EXISTS "${root}/VERSION_NUMBER")
    file(STRINGS "${root}/VERSION_NUMBER" version LIMIT_COUNT 1)
  else()
    _ort_header_api(api "${headers}")
    set(version "1.${api}.0")
  endif()
  set(${result} "${version}" PARENT_SCOPE)
endfunction()

macro(_ort_use_folder root)
  _ort_find_library(ORT_LIBRARY "${root}")
  _ort_find_headers(ORT_INCLUDE_DIR PATHS "${root}" NO_DEFAULT_PATH)
  if(ORT_LIBRARY)
    _ort_library_version(ORT_VERSION_STRING "${ORT_LIBRARY}" "${ORT_INCLUDE_DIR}" "${root}")
  else()
    string(APPEND _ort_failures "\n  ${root}: it holds no ONNX Runtime library")
  endif()
endmacro()

set(ORT_LIBRARY "")
set(ORT_INCLUDE_DIR "")
set(_ort_failures "")
set(_ort_wanted "${_ort_pinned_library}")
if(Ort_FIND_VERSION_COUNT GREATER 1)
  set(_ort_wanted "1.${Ort_FIND_VERSION_MINOR}.${Ort_FIND_VERSION_PATCH}")
endif()

if(ORT_ROOT)
  # A folder that the user named is never passed over in silence.
  _ort_use_folder("${ORT_ROOT}")
else()
  if("installed" IN_LIST ORT_SOURCES)
    unset(_ort_installed)
    find_library(_ort_installed onnxruntime NO_CACHE)
    _ort_find_headers(_ort_headers)
    if(_ort_installed AND _ort_headers)
      file(REAL_PATH "${_ort_installed}" _ort_installed)
      _ort_library_version(ORT_VERSION_STRING "${_ort_installed}" "${_ort_headers}" "")
      set(_ort_oldest 1.17)
      if(Ort_FIND_VERSION)
        set(_ort_oldest "${Ort_FIND_VERSION}")
      endif()
      if(ORT_VERSION_STRING VERSION_LESS _ort_oldest
         OR (Ort_FIND_VERSION_EXACT AND NOT ORT_VERSION_STRING VERSION_EQUAL _ort_wanted))
        string(APPEND _ort_failures "\n  ${_ort_installed}: it is version ${ORT_VERSION_STRING}")
      else()
        set(ORT_LIBRARY "${_ort_installed}")
        set(ORT_INCLUDE_DIR "${_ort_headers}")
      endif()
    else()
      string(APPEND _ort_failures "\n  installed package: none was found")
    endif()
  endif()
  if(NOT ORT_LIBRARY AND "packages" IN_LIST ORT_SOURCES)
    _ort_fetch_library(_ort_folder "${_ort_wanted}")
    if(_ort_folder)
      _ort_use_folder("${_ort_folder}")
      set(ORT_VERSION_STRING "${_ort_wanted}")
    endif()
  endif()
  if(NOT ORT_LIBRARY AND "archive" IN_LIST ORT_SOURCES)
    _ort_fetch_archive(_ort_folder "${_ort_wanted}")
    if(_ort_folder)
      _ort_use_folder("${_ort_folder}")
    endif()
  endif()
endif()

_ort_header_api(_ort_api "${ORT_INCLUDE_DIR}")
if(ORT_LIBRARY AND (NOT ORT_INCLUDE_DIR OR _ort_api LESS "0${ORT_MINIMUM_HEADERS}"))
  set(_ort_newest "${_ort_pinned_headers}")
  if(NOT ORT_MINIMUM_HEADERS AND ORT_VERSION_STRING VERSION_LESS _ort_newest)
    set(_ort_newest "${ORT_VERSION_STRING}")
  endif()
  _ort_fetch_headers(ORT_INCLUDE_DIR "${_ort_newest}")
endif()

find_package_handle_standard_args(Ort
  REQUIRED_VARS ORT_LIBRARY ORT_INCLUDE_DIR
  VERSION_VAR ORT_VERSION_STRING
  REASON_FAILURE_MESSAGE "Set ORT_ROOT to an unpacked release. Tried:${_ort_failures}")
if(NOT Ort_FOUND)
  return()
endif()

string(REGEX MATCH "^([0-9]+)\\.([0-9]+)\\.([0-9]+)" _ort_match "${ORT_VERSION_STRING}")
math(EXPR ORT_VERSION "${CMAKE_MATCH_1} * 1000 + ${CMAKE_MATCH_2} * 10 + ${CMAKE_MATCH_3}")

get_filename_component(_ort_folder "${ORT_LIBRARY}" DIRECTORY)
if(ORT_LIBRARY MATCHES "\\.so\\.1\\.[0-9.]+$" AND _ort_folder MATCHES "/onnxruntime-[^/]+$"
   AND NOT EXISTS "${_ort_folder}/libonnxruntime.so.1")
  # The wheel lacks the link that the library's soname asks for.
  get_filename_component(_ort_name "${ORT_LIBRARY}" NAME)
  file(CREATE_LINK "${_ort_name}" "${_ort_folder}/libonnxruntime.so.1" SYMBOLIC RESULT _ort_linked)
endif()
file(GLOB ORT_RUNTIME_FILES "${_ort_folder}/libonnxruntime*.so*"
     "${_ort_folder}/libonnxruntime*.dylib" "${_ort_folder}/onnxruntime*.dll")

if(NOT TARGET Ort::Ort)
  add_library(Ort::headers INTERFACE IMPORTED)
  set_target_properties(Ort::headers PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${ORT_INCLUDE_DIR}"
    INTERFACE_COMPILE_DEFINITIONS "ORT_VERSION=${ORT_VERSION}")
  add_library(Ort::Ort UNKNOWN IMPORTED)
  set(_ort_link_file "${ORT_LIBRARY}")
  if(EXISTS "${_ort_folder}/onnxruntime.lib")
    set(_ort_link_file "${_ort_folder}/onnxruntime.lib")
  endif()
  set_target_properties(Ort::Ort PROPERTIES
    IMPORTED_LOCATION "${_ort_link_file}" INTERFACE_LINK_LIBRARIES Ort::headers)
endif()
