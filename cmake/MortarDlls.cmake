# Windows has no rpath, so a program starts only with the DLLs that it needs beside it. With MSVC,
# vcpkg sees to that. With MinGW, these functions do.

# mortar_copy_dlls(<target>): copies what the target needs beside it, each time it is linked.
function(mortar_copy_dlls target)
  get_target_property(type ${target} TYPE)
  if(NOT MINGW OR type STREQUAL "STATIC_LIBRARY")
    return()
  endif()
  set(search ${CMAKE_FIND_ROOT_PATH} ${CMAKE_PREFIX_PATH})
  list(TRANSFORM search APPEND /bin)
  foreach(name libstdc++-6.dll libwinpthread-1.dll)
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=${name}
      OUTPUT_VARIABLE library OUTPUT_STRIP_TRAILING_WHITESPACE)
    # A compiler that runs on Windows has them beside itself.
    if(NOT IS_ABSOLUTE "${library}")
      set(library "${CMAKE_CXX_COMPILER}")
    endif()
    cmake_path(GET library PARENT_PATH folder)
    list(APPEND search "${folder}")
  endforeach()
  list(JOIN search "$<SEMICOLON>" search)
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DFILES=$<TARGET_FILE:${target}>" "-DSEARCH=${search}"
            "-DFOLDER=$<TARGET_FILE_DIR:${target}>" "-DOBJDUMP=${CMAKE_OBJDUMP}"
            "-DLOCK=${PROJECT_BINARY_DIR}/CMakeFiles/dlls.lock"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/MortarCopyDlls.cmake")
  set_property(GLOBAL APPEND PROPERTY MORTAR_FILES_WITH_DLLS "$<TARGET_FILE:${target}>")
endfunction()

# Installs in bin what mortar_copy_dlls has gathered.
function(mortar_install_dlls)
  get_property(files GLOBAL PROPERTY MORTAR_FILES_WITH_DLLS)
  if(files)
    install(CODE "set(FILES [[${files}]])\nset(OBJDUMP [[${CMAKE_OBJDUMP}]])" COMPONENT runtime)
    install(CODE [[set(FOLDER "${CMAKE_INSTALL_PREFIX}/bin")]] COMPONENT runtime)
    install(SCRIPT "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/MortarCopyDlls.cmake" COMPONENT runtime)
  endif()
endfunction()
