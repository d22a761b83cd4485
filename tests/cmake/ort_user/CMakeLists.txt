cmake_minimum_required(VERSION 3.25)
project(ort_user LANGUAGES C)

find_package(Ort ${WANTED} REQUIRED)
message(STATUS "ORT_VERSION=${ORT_VERSION} from ${ORT_LIBRARY}")

add_executable(version version.c)
set_target_properties(version PROPERTIES RUNTIME_OUTPUT_DIRECTORY program)
ort_add_dependency(version "to ship")
