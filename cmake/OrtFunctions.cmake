# Functions for projects that ship ONNX Runtime or operators for it. See docs/building.md.
include_guard(GLOBAL)

# Copies <files>, a list that may hold generator expressions, each time <target> is linked.
function(_ort_copy_after_build target files folder)
  if(NOT folder MATCHES "^\\$<")
    cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  list(JOIN files "$<SEMICOLON>" files)
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DFILES=${files}" "-DFOLDER=${folder}"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/OrtCopy.cmake"
    COMMENT "Copying the files of ${target}")
endfunction()

# ort_add_dependency(<target> [<folder>]): links ONNX Runtime, and puts its files beside the target,
# where the target looks first, and in the folder.
function(ort_add_dependency target)
  if(NOT TARGET Ort::Ort)
    message(FATAL_ERROR "ort_add_dependency(${target}) needs find_package(Ort) first")
  endif()
  target_link_libraries(${target} PRIVATE Ort::Ort)
  set(here "$ORIGIN")
  if(APPLE)
    set(here "@loader_path")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH "${here}")
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "${here}")

  get_target_property(files Ort::Ort ORT_RUNTIME_FILES)
  foreach(provider mortar::fast_cpu mortar_fast_cpu)
    if(TARGET ${provider})
      list(APPEND files "$<TARGET_FILE:${provider}>")
      add_dependencies(${target} ${provider})
      break()
    endif()
  endforeach()
  if(TARGET mortar::image)
    get_target_property(pdfium mortar::image MORTAR_PDFIUM_FILE)
    list(APPEND files "${pdfium}")
  endif()
  foreach(folder "$<TARGET_FILE_DIR:${target}>" ${ARGN})
    _ort_copy_after_build(${target} "${files}" "${folder}")
  endforeach()
endfunction()

# ort_add_custom_op(<name> CPU|CUDA <folder> <source>...): an operator library that exports only
# RegisterCustomOps. It is copied to the folder, unless that is "".
function(ort_add_custom_op name provider folder)
  if(NOT provider MATCHES "^(CPU|CUDA)$" OR ARGC LESS 4)
    message(FATAL_ERROR "usage: ort_add_custom_op(<name> CPU|CUDA <folder> <source>...)")
  endif()
  if(provider STREQUAL "CUDA" AND NOT CMAKE_CUDA_COMPILER_LOADED)
    message(FATAL_ERROR "ort_add_custom_op(${name} CUDA) needs enable_language(CUDA) first")
  endif()
  add_library(${name} MODULE ${ARGN})
  # The linker does the hiding, since ORT_EXPORT does not mark an entry point on Linux.
  set_target_properties(${name} PROPERTIES
    C_VISIBILITY_PRESET default CXX_VISIBILITY_PRESET default CUDA_VISIBILITY_PRESET default
    VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${name} PRIVATE
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-semantic-interposition>")
  if(provider STREQUAL "CUDA" AND "cuda_std_20" IN_LIST CMAKE_CUDA_COMPILE_FEATURES)
    target_compile_features(${name} PRIVATE cuda_std_20)
  elseif(provider STREQUAL "CUDA")
    # CMake before 3.25.2 does not know that nvcc has C++20.
    target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
  endif()
  # Neither brings in the runtime's library: the program that loads this one supplies its own.
  foreach(dependency mortar::operators Ort::headers)
    if(TARGET ${dependency})
      target_link_libraries(${name} PRIVATE ${dependency})
    endif()
  endforeach()

  set(exports "${CMAKE_CURRENT_BINARY_DIR}/${name}-exports")
  if(WIN32)
    file(GENERATE OUTPUT "${exports}.def" CONTENT "EXPORTS\n  RegisterCustomOps\n")
    target_sources(${name} PRIVATE "${exports}.def")
  elseif(APPLE)
    target_link_options(${name} PRIVATE "LINKER:-exported_symbol,_RegisterCustomOps")
  else()
    file(GENERATE OUTPUT "${exports}.map" CONTENT "{ global: RegisterCustomOps; local: *; };\n")
    # The runtime keeps pointers into the library, so it is never unloaded.
    target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}.map"
      "LINKER:--no-undefined,--no-undefined-version,--gc-sections,-z,nodelete")
  endif()
  if(NOT folder STREQUAL "")
    _ort_copy_after_build(${name} "$<TARGET_FILE:${name}>" "${folder}")
  endif()
endfunction()
