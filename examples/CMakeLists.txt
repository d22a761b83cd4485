add_subdirectory(custom_ops)
if(TARGET mortar::hub)
  add_executable(rank_sentences rank_sentences.cpp)
  target_link_libraries(rank_sentences PRIVATE mortar::mortar mortar::hub)
endif()

add_executable(denoise_on_device denoise_on_device.cpp)
target_link_libraries(denoise_on_device PRIVATE mortar::mortar)
