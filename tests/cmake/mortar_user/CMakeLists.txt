cmake_minimum_required(VERSION 3.25)
project(mortar_user LANGUAGES CXX)

find_package(mortar 0.1 REQUIRED COMPONENTS ${COMPONENTS})

add_executable(user main.cpp)
target_link_libraries(user PRIVATE mortar::mortar)
foreach(component IN LISTS COMPONENTS)
  # The whole of it, so that a dependency that a static library fails to name is found out.
  target_link_libraries(user PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,mortar::${component}>")
endforeach()
if(SHIP_RUNTIME)
  find_package(Ort REQUIRED)
  ort_add_dependency(user)
endif()
