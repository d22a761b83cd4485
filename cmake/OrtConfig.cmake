# Lets find_package(Ort) reach FindOrt.cmake in an installed Mortar.
get_filename_component(_ort_mortar_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
include("${CMAKE_CURRENT_LIST_DIR}/FindOrt.cmake")
