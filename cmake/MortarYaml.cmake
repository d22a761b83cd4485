# Sets MORTAR_YAML_CPP to yaml-cpp's target. From 0.8 on it has a namespace, and the plain name is
# deprecated or gone. The browser's build defines the plain one itself.

if(NOT EMSCRIPTEN)
  find_package(yaml-cpp REQUIRED)
endif()
set(MORTAR_YAML_CPP yaml-cpp::yaml-cpp)
if(NOT TARGET ${MORTAR_YAML_CPP})
  set(MORTAR_YAML_CPP yaml-cpp)
endif()
