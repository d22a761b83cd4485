# Has Cargo build tract and candle, each as a library to load and as one to link.

find_program(MORTAR_CARGO cargo REQUIRED DOC "Cargo, of Rust 1.92 or later")
find_program(MORTAR_PROTOC protoc REQUIRED DOC "The protobuf compiler, which candle's build runs")
set(MORTAR_CARGO_TARGET_DIR "${ORT_CACHE_DIR}/cargo-target"
  CACHE PATH "Where Cargo builds; checkouts can share it")
if(NOT UNIX OR CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "The tract and candle backends build only on a Unix system, for that system")
endif()

set(backends tract candle)
set(folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
list(TRANSFORM backends REPLACE .+ "libmortar_\\0${CMAKE_SHARED_LIBRARY_SUFFIX}"
  OUTPUT_VARIABLE shared)
list(TRANSFORM backends REPLACE .+ "libmortar_\\0.a" OUTPUT_VARIABLE static)
set(files ${shared} ${static})
list(TRANSFORM files PREPEND "${MORTAR_CARGO_TARGET_DIR}/release/" OUTPUT_VARIABLE built)
list(TRANSFORM files PREPEND "${folder}/" OUTPUT_VARIABLE copies)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.rs Cargo.toml Cargo.lock)
get_filename_component(rust_programs "${MORTAR_CARGO}" DIRECTORY)

# The libraries are built together, as apart they would each compile the crates that they share.
add_custom_command(OUTPUT ${copies}
  COMMAND "${CMAKE_COMMAND}" -E env --modify "PATH=path_list_prepend:${rust_programs}"
          "PROTOC=${MORTAR_PROTOC}" "MORTAR_CHECKOUT=${PROJECT_SOURCE_DIR}"
          "${MORTAR_CARGO}" build --locked --release --target-dir "${MORTAR_CARGO_TARGET_DIR}"
  # A running program may have the old files mapped.
  COMMAND "${CMAKE_COMMAND}" -E rm -f ${copies}
  COMMAND "${CMAKE_COMMAND}" -E copy ${built} "${folder}"
  DEPENDS ${sources}
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Building tract and candle"
  USES_TERMINAL VERBATIM)
add_custom_target(backends ALL DEPENDS ${copies})

foreach(backend IN LISTS backends)
  set(target mortar_linked_${backend})
  add_library(${target} INTERFACE)
  add_library(mortar::linked_${backend} ALIAS ${target})
  add_dependencies(${target} backends)
  set_target_properties(${target} PROPERTIES EXPORT_NAME linked_${backend})
  target_include_directories(${target}
    INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  target_link_libraries(${target} INTERFACE mortar
    "$<BUILD_INTERFACE:${folder}/libmortar_${backend}.a>"
    "$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/lib/libmortar_${backend}.a>"
    Threads::Threads ${CMAKE_DL_LIBS})
  # tract's assembly files would otherwise make the program's stack executable.
  target_link_options(${target} INTERFACE "$<$<PLATFORM_ID:Linux>:LINKER:-z,noexecstack>")
  if(MORTAR_INSTALL)
    install(TARGETS ${target} EXPORT mortar)
  endif()
endforeach()

if(MORTAR_INSTALL)
  list(TRANSFORM shared PREPEND "${folder}/")
  list(TRANSFORM static PREPEND "${folder}/")
  install(FILES ${shared} DESTINATION lib COMPONENT runtime)
  install(FILES ${static} DESTINATION lib COMPONENT development)
  install(DIRECTORY include/mortar DESTINATION include COMPONENT development)
endif()
