# Highway's headers for fast-cpu. Distributions have older ones, so they come from conda-forge.
set(MORTAR_HIGHWAY_VERSION 1.4.0)
set(MORTAR_HIGHWAY_HEADERS "" CACHE PATH "The folder that holds hwy/, if it is not to be fetched")

function(mortar_find_highway result)
  set(${result} "${MORTAR_HIGHWAY_HEADERS}" PARENT_SCOPE)
  if(MORTAR_HIGHWAY_HEADERS)
    return()
  endif()
  set(folder "${ORT_CACHE_DIR}/highway-${MORTAR_HIGHWAY_VERSION}")
  if(NOT IS_DIRECTORY "${folder}")
    find_program(ORT_PYTHON NAMES python3 python)
    message(STATUS "Fetching Highway ${MORTAR_HIGHWAY_VERSION} from conda-forge")
    execute_process(
      COMMAND "${ORT_PYTHON}" "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/fetch_package.py"
              conda "libhwy ==${MORTAR_HIGHWAY_VERSION}" "${folder}" include/hwy
      RESULT_VARIABLE failed ERROR_VARIABLE reason)
    if(failed)
      message(FATAL_ERROR "fast-cpu needs the headers of Highway ${MORTAR_HIGHWAY_VERSION}. Set "
        "MORTAR_HIGHWAY_HEADERS to the folder that holds hwy/, or install Python with pip so that "
        "they can be fetched.\n${failed}: ${reason}")
    endif()
  endif()
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()
