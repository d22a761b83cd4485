# A script: copies FILES into FOLDER. Links stay links, and files that are up to date are skipped.

file(MAKE_DIRECTORY "${FOLDER}")
# Targets that share a folder may be linked at the same time.
string(MD5 lock "${FOLDER}")
file(LOCK "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/ort-copy-${lock}")
file(COPY ${FILES} DESTINATION "${FOLDER}")

# Microsoft's wheel lacks the link that the library's soname asks for.
foreach(path IN LISTS FILES)
  get_filename_component(name "${path}" NAME)
  if(name MATCHES "^libonnxruntime\\.so\\.1\\." AND NOT "${FILES};" MATCHES "\\.so\\.1;")
    file(CREATE_LINK "${name}" "${FOLDER}/libonnxruntime.so.1" SYMBOLIC)
  endif()
endforeach()
