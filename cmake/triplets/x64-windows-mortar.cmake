# vcpkg's libraries for a Mortar that is passed on to other Windows machines.
set(VCPKG_TARGET_ARCHITECTURE x64)
set(VCPKG_CRT_LINKAGE dynamic)
set(VCPKG_BUILD_TYPE release)
set(VCPKG_LIBRARY_LINKAGE static)
# The LGPL asks that a user can replace these.
if(PORT MATCHES "^(libexif|libiconv|gettext-libintl)$")
  set(VCPKG_LIBRARY_LINKAGE dynamic)
endif()
