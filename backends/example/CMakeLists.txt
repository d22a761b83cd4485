# A program that needs no shared library, from a Mortar installed with BUILD_SHARED_LIBS=OFF.
cmake_minimum_required(VERSION 3.25)
project(standalone LANGUAGES CXX)

find_package(mortar REQUIRED COMPONENTS linked_tract linked_candle)
add_executable(standalone standalone.cpp)
target_link_libraries(standalone PRIVATE mortar::linked_tract mortar::linked_candle)
target_link_options(standalone PRIVATE -static -s LINKER:--gc-sections)
