# The Python package. The target `python` makes it importable from <build>/python; under
# scikit-build-core the install rules below lay out the wheel.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

if(APPLE)
  # Python looks for no other name there.
  set(CMAKE_SHARED_MODULE_SUFFIX .so)
endif()

# One library, so that all the modules share its state.
add_library(mortar_python SHARED glue/ctrl_c.cpp glue/interpreter.cpp)
target_include_directories(mortar_python PUBLIC glue PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(mortar_python PUBLIC PY_SSIZE_T_CLEAN
  PRIVATE $<$<PLATFORM_ID:Windows>:MORTAR_BUILDING_DLL>)
target_link_libraries(mortar_python PUBLIC mortar Python::Module PRIVATE Threads::Threads)

set(package "${CMAKE_CURRENT_BINARY_DIR}/mortar")
file(GLOB declarations CONFIGURE_DEPENDS mortar/*.pxd)
add_custom_target(python ALL)
add_dependencies(python mortar_cli mortar_fast_cpu)
if(TARGET mortar_onnxruntime)
  add_dependencies(python mortar_onnxruntime)
endif()

# mortar_add_module(<name> <optimisation flag> <library>...): compiles mortar/<name>.pyx.
function(mortar_add_module name optimisation)
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/mortar/${name}.pyx")
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  # A relative source keeps the checkout's path out of the output, which lets ccache share it.
  add_custom_command(OUTPUT "${generated}" DEPENDS "${source}" ${declarations}
    COMMAND Python::Interpreter -m cython --cplus -3 --warning-errors --no-c-in-traceback
            --directive binding=False,auto_pickle=False,embedsignature=True
            --directive embedsignature.format=clinic,autotestdict=False
            "mortar/${name}.pyx" --output-file "${generated}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" COMMENT "Translating ${name}.pyx" VERBATIM)
  set(target mortar_python${name})
  python_add_library(${target} MODULE WITH_SOABI "${generated}")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "${MORTAR_ORIGIN}/lib"
    EXPORT_COMPILE_COMMANDS OFF)
  target_compile_definitions(${target} PRIVATE NPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION)
  target_compile_options(${target} PRIVATE $<$<NOT:$<BOOL:${MSVC}>>:${optimisation}>)
  # Cython moves temporary objects.
  target_compile_options(${target}
    PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pessimizing-move>)
  target_include_directories(${target} SYSTEM PRIVATE "${MORTAR_DLPACK_INCLUDE_DIR}")
  target_link_libraries(${target} PRIVATE mortar_python Python::NumPy ${ARGN})
  add_dependencies(python ${target})
  if(SKBUILD)
    install(TARGETS ${target} LIBRARY DESTINATION mortar)
  endif()
endfunction()

# Only the code on the path of a run repays the time that optimising it takes.
mortar_add_module(_run -O2)
mortar_add_module(_values -O2)
mortar_add_module(_settings -O0)
mortar_add_module(_hub -O0 mortar_hub)
mortar_add_module(_reader -O0 mortar_ocr)

if(SKBUILD)
  set(libraries mortar mortar_hub mortar_image mortar_ocr mortar_fast_cpu mortar_python)
  # A wheel cannot hold the links that versioned names need.
  set_property(TARGET ${libraries} PROPERTY VERSION)
  set_property(TARGET ${libraries} PROPERTY SOVERSION)
  set(beside_mortar mortar/lib)
  if(WIN32)
    set(beside_mortar mortar/bin)
  endif()
  install(TARGETS ${libraries} mortar_cli LIBRARY DESTINATION ${beside_mortar}
    RUNTIME DESTINATION mortar/bin ARCHIVE COMPONENT import_libraries EXCLUDE_FROM_ALL)
  if(TARGET mortar_onnxruntime)
    install(TARGETS mortar_onnxruntime LIBRARY DESTINATION mortar/lib)
    install(DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mortar-exec" DESTINATION mortar/lib
      PATTERN __pycache__ EXCLUDE)
  endif()
  # The runtime for an environment that has no onnxruntime wheel.
  get_filename_component(runtime_folder "${ORT_LIBRARY}" DIRECTORY)
  file(GLOB notices "${runtime_folder}/LICENSE" "${runtime_folder}/ThirdPartyNotices.txt")
  install(FILES "${ORT_LIBRARY}" DESTINATION ${beside_mortar})
  install(FILES ${notices} DESTINATION "${SKBUILD_METADATA_DIR}/licenses/onnxruntime")
  install(FILES "${MORTAR_PDFIUM_FILE}" DESTINATION ${beside_mortar})
  install(FILES ${MORTAR_PDFIUM_LICENCES} DESTINATION "${SKBUILD_METADATA_DIR}/licenses/pdfium")
  include(MortarVcpkg)
  mortar_install_vcpkg_files(${beside_mortar} "${SKBUILD_METADATA_DIR}/licenses/third-party")
else()
  file(GLOB sources CONFIGURE_DEPENDS mortar/*.py mortar/*.pyi mortar/py.typed
    mortar/_hook mortar/capi mortar/onnxruntime)
  file(MAKE_DIRECTORY "${package}")
  foreach(source IN LISTS sources CMAKE_LIBRARY_OUTPUT_DIRECTORY CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    get_filename_component(name "${source}" NAME)
    file(CREATE_LINK "${source}" "${package}/${name}" SYMBOLIC)
  endforeach()
endif()
