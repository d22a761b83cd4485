# Builds as part of Mortar, or on its own against an installed one.
cmake_minimum_required(VERSION 3.25)
project(mortar_examples LANGUAGES CXX)

if(NOT TARGET mortar::mortar)
  find_package(mortar REQUIRED)
endif()

# add_example(<name> <library>): left out if this Mortar lacks the library.
function(add_example name library)
  if(TARGET ${library})
    add_executable(${name} ${name}.cpp)
    target_link_libraries(${name} PRIVATE mortar::mortar ${library})
  endif()
endfunction()

add_example(rank_sentences mortar::hub)
add_example(classify_photo mortar::image)
add_example(find_text mortar::image)
add_example(shared_session mortar::hub)
add_example(find_speech mortar::mortar)
add_example(denoise_on_device mortar::mortar)
add_subdirectory(custom_ops)
