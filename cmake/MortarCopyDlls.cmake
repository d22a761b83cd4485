# A script: puts the DLLs that FILES need into FOLDER, from beside them or from the folders of
# SEARCH. What is in neither is taken to be the system's. It copies under LOCK in a build, where
# targets that share a folder are linked at the same time, and otherwise installs.
cmake_policy(VERSION 3.25)

if(LOCK)
  file(LOCK "${LOCK}")
endif()
set(CMAKE_GET_RUNTIME_DEPENDENCIES_PLATFORM windows+pe)
set(CMAKE_GET_RUNTIME_DEPENDENCIES_TOOL objdump)
set(CMAKE_GET_RUNTIME_DEPENDENCIES_COMMAND "${OBJDUMP}")
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${FILES} DIRECTORIES ${SEARCH}
  PRE_EXCLUDE_REGEXES "^(api|ext)-ms-" POST_EXCLUDE_REGEXES "[Ss]ystem32"
  RESOLVED_DEPENDENCIES_VAR dlls UNRESOLVED_DEPENDENCIES_VAR of_the_system
  CONFLICTING_DEPENDENCIES_PREFIX twice)
if(LOCK)
  # One that is found twice is in the folder already.
  file(COPY ${dlls} DESTINATION "${FOLDER}")
  # A copy in the folder hides its original, which may have been upgraded since. The build's
  # own DLLs are newer than those of any Mortar that is installed.
  foreach(dll IN LISTS dlls twice_FILENAMES)
    cmake_path(GET dll FILENAME name)
    unset(original)
    find_file(original "${name}" PATHS ${SEARCH} NO_DEFAULT_PATH NO_CACHE)
    if(original AND NOT name MATCHES "mortar|onnxruntime")
      file(COPY "${original}" DESTINATION "${FOLDER}")
    endif()
  endforeach()
else()
  file(INSTALL ${dlls} DESTINATION "${FOLDER}")
endif()
