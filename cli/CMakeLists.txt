if(NOT TARGET mortar_hub)
  message(FATAL_ERROR "MORTAR_BUILD_CLI needs MORTAR_BUILD_HUB")
endif()

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Every command, behind the one function of entry.hpp, for any program that ships them.
add_library(mortar_commands STATIC
  bench.cpp compare.cpp completions.cpp doctor.cpp explain.cpp fetch.cpp inspect.cpp run.cpp
  convert.cpp entry.cpp inputs.cpp json.cpp json_input.cpp model_command.cpp profile.cpp
  progress.cpp session_flags.cpp terminal.cpp value_json.cpp
  input_file.cpp json_table.cpp top_classes.cpp
  trial.cpp tune.cpp
  $<TARGET_OBJECTS:mortar_support>)
target_include_directories(mortar_commands
  PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}" PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(mortar_commands
  PRIVATE mortar_hub CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
set_source_files_properties(entry.cpp PROPERTIES
  COMPILE_DEFINITIONS "MORTAR_VERSION_TEXT=\"${PROJECT_VERSION}\""
  # Optimising the argument parser triples its compile time and gains nothing.
  COMPILE_OPTIONS "$<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>")

if(TARGET mortar_image)
  target_sources(mortar_commands PRIVATE image_input.cpp)
  set_source_files_properties(input_file.cpp PROPERTIES COMPILE_DEFINITIONS MORTAR_HAS_IMAGE)
  target_link_libraries(mortar_commands PRIVATE mortar_image)
endif()

if(TARGET mortar_ocr)
  find_package(Freetype REQUIRED)
  target_sources(mortar_commands PRIVATE
    file_identity.cpp ocr.cpp ocr_batch.cpp ocr_draw.cpp ocr_fonts.cpp ocr_output.cpp ocr_plan.cpp
    ocr_sources.cpp)
  target_compile_definitions(mortar_commands PRIVATE MORTAR_HAS_OCR)
  target_link_libraries(mortar_commands PRIVATE mortar_ocr Freetype::Freetype)
  if(NOT WIN32)
    find_package(Fontconfig REQUIRED)
    target_link_libraries(mortar_commands PRIVATE Fontconfig::Fontconfig)
  endif()
endif()

if(TARGET mortar_onnxruntime)
  target_sources(mortar_commands PRIVATE child.cpp exec.cpp)
  set_property(SOURCE entry.cpp APPEND PROPERTY COMPILE_DEFINITIONS MORTAR_HAS_EXEC)
endif()

add_executable(mortar_cli main.cpp)
# On Windows a program has an import library too, which must not replace the core's.
set_target_properties(mortar_cli PROPERTIES OUTPUT_NAME mortar ARCHIVE_OUTPUT_NAME mortar_cli)
target_link_libraries(mortar_cli PRIVATE mortar_commands)
target_include_directories(mortar_cli PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_options(mortar_cli PRIVATE $<$<BOOL:${MINGW}>:-municode>)
mortar_copy_dlls(mortar_cli)

# The command writes its own completion scripts, so it must be able to run here.
if(NOT CMAKE_CROSSCOMPILING AND NOT WIN32)
  set(shells bash zsh fish)
  set(scripts bash-completion/completions/mortar zsh/site-functions/_mortar
    fish/vendor_completions.d/mortar.fish)
  list(TRANSFORM scripts PREPEND "${PROJECT_BINARY_DIR}/share/")
  foreach(shell script IN ZIP_LISTS shells scripts)
    get_filename_component(folder "${script}" DIRECTORY)
    add_custom_command(OUTPUT "${script}" DEPENDS mortar_cli
      COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
      COMMAND mortar_cli completions ${shell} > "${script}"
      COMMENT "Writing the completions for ${shell}" VERBATIM)
  endforeach()
  add_custom_target(mortar_completions ALL DEPENDS ${scripts})
endif()
