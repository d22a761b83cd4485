# libmortar_onnxruntime.so, and the files through which `mortar exec` reaches Python.

add_library(mortar_onnxruntime MODULE
  entry.cpp invitation.cpp journal.cpp libraries.cpp sessions.cpp table.cpp)
target_include_directories(mortar_onnxruntime PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(mortar_onnxruntime PRIVATE Ort::headers Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(mortar_onnxruntime PRIVATE $<$<CONFIG:Release>:-O1>)
# It is preloaded into any program, where the system's libstdc++ would displace a newer one.
# Programs keep its table after they close it.
target_link_options(mortar_onnxruntime PRIVATE -static-libstdc++ -static-libgcc
  "LINKER:-z,nodelete,--gc-sections,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
add_dependencies(mortar_onnxruntime mortar_fast_cpu)

set(hook "${PROJECT_SOURCE_DIR}/python/mortar/_hook")
set(folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mortar-exec")
configure_file(sitecustomize.py "${folder}/sitecustomize.py" COPYONLY)
foreach(name __init__.py native.py options.py)
  configure_file("${hook}/${name}" "${folder}/_mortar_hook/${name}" COPYONLY)
endforeach()
