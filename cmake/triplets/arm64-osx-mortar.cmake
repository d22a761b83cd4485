# vcpkg's libraries for a Mortar that is passed on to other Macs.
set(VCPKG_TARGET_ARCHITECTURE arm64)
set(VCPKG_CMAKE_SYSTEM_NAME Darwin)
set(VCPKG_OSX_ARCHITECTURES arm64)
set(VCPKG_OSX_DEPLOYMENT_TARGET 14.0)
set(VCPKG_CRT_LINKAGE dynamic)
set(VCPKG_BUILD_TYPE release)
set(VCPKG_LIBRARY_LINKAGE static)
# The LGPL asks that a user can replace these.
if(PORT MATCHES "^(libexif|libiconv|gettext-libintl)$")
  set(VCPKG_LIBRARY_LINKAGE dynamic)
endif()
