# Libraries come from CMAKE_FIND_ROOT_PATH, and programs from the machine that builds.
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# The same for pkg-config, which would otherwise answer with this machine's libraries.
# Each trial compilation reads this file again, and shares the environment.
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_FIND_ROOT_PATH)
set(ENV{PKG_CONFIG_PATH} "")
set(ENV{PKG_CONFIG_LIBDIR} /nonexistent)
foreach(_root IN LISTS CMAKE_FIND_ROOT_PATH)
  foreach(_folder lib/${CMAKE_LIBRARY_ARCHITECTURE} lib share)
    set(ENV{PKG_CONFIG_LIBDIR} "$ENV{PKG_CONFIG_LIBDIR}:${_root}/${_folder}/pkgconfig")
  endforeach()
endforeach()
