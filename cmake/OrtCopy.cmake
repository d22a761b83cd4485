# A script: copies FILES into FOLDER. Links stay links, and files that are up to date are skipped.

file(MAKE_DIRECTORY "${FOLDER}")
# Targets that share a folder may be linked at the same time.
string(MD5 lock "${FOLDER}")
file(LOCK "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/ort-copy-${lock}")
file(COPY ${FILES} DESTINATION "${FOLDER}")

# Microsoft's wheel lacks the link that the library's soname or install name asks for.
list(TRANSFORM FILES REPLACE ".*/" "" OUTPUT_VARIABLE names)
foreach(name IN LISTS names)
  string(REGEX REPLACE "^(libonnxruntime(\\.so)?\\.1)\\.[0-9]+\\.[0-9]+" "\\1" link "${name}")
  list(FIND names "${link}" place)
  if(place EQUAL -1)
    file(CREATE_LINK "${name}" "${FOLDER}/${link}" SYMBOLIC)
  endif()
endforeach()
