# shellcheck shell=bash
# Clang, Windows under Wine, and arm64 under QEMU. docs/platforms.md says what each covers.
# What a cross build needs is kept in $MORTAR_DEPS/<platform>.

# cross_build_library PLATFORM PACKAGE [CMAKE_ARGUMENT...]: a static library from a source package.
# The variables `target` and `component` name the part to build and to install, if not the whole.
cross_build_library() {
  local root=$MORTAR_DEPS/$1 package=$2 toolchains=(cmake/toolchains/*"$1"*.cmake)
  local folder=$root/build-$package sources
  shift 2
  [[ ! -e $root/usr/$package.installed ]] || return 0
  echo "dev: building $package in $root" >&2
  sources=$(python tools/fetch_source.py "$package")
  mkdir -p "$folder"
  {
    cmake -S "$sources" -B "$folder" -G Ninja --toolchain "$PWD/${toolchains[0]}" -Wno-dev \
      -DCMAKE_INSTALL_PREFIX="$root/usr" -DCMAKE_FIND_ROOT_PATH="$root/usr" \
      -DCMAKE_BUILD_TYPE=None -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF \
      -DCMAKE_POSITION_INDEPENDENT_CODE=ON "$@" &&
      cmake --build "$folder" --parallel "$MORTAR_JOBS" --target "${target:-all}" &&
      cmake --install "$folder" ${component:+--component "$component"}
  } >"$folder/log" 2>&1 || { cat "$folder/log" >&2; return 1; }
  rm -r "$folder"
  touch "$root/usr/$package.installed"
}

# cross_build_highway PLATFORM. Highway 1.0 installs no CMake package of its own.
cross_build_highway() {
  local folder=$MORTAR_DEPS/$1/usr/lib
  cross_build_library "$1" highway -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF
  [[ ! -d $folder/cmake/hwy ]] || return 0
  mkdir -p "$folder/cmake/hwy"
  cat >"$folder/cmake/hwy/hwy-config.cmake" <<TEXT
add_library(hwy::hwy STATIC IMPORTED)
set_target_properties(hwy::hwy PROPERTIES IMPORTED_LOCATION "$folder/libhwy.a"
  INTERFACE_INCLUDE_DIRECTORIES "$folder/../include")
TEXT
}

prepare_cross_build() {
  local root=$MORTAR_DEPS/$1
  install_packages "$1"
  PYTHONPATH=cmake python tools/fetch_assets.py "$root/assets" "tests/platforms/$1-assets.toml"
  ln -sfn "$MORTAR_DEPS/assets/ocr-v4" "$root/assets/ocr-v4"
}

# Libraries that are only headers serve any system, once apart from this machine's C library.
copy_header_libraries() {
  dpkg -L libprotozero-dev libdlpack-dev libcli11-dev nlohmann-json3-dev |
    sed -n 's,^/\(usr/\(include\|share/cmake\)/\),\1,p' |
    tar -c -C / --no-recursion -T - | tar -x -C "$MORTAR_DEPS/$1"
}

# windows_dll NAME COMPILER_ARGUMENT...
windows_dll() {
  local prefix=$MORTAR_DEPS/windows/usr
  x86_64-w64-mingw32-gcc-posix -shared -w -o "$prefix/bin/lib$1.dll" \
    -Wl,--out-implib,"$prefix/lib/lib$1.dll.a" "${@:2}"
}

# Neither library has a build for CMake.
build_gif_and_exif_for_windows() {
  local prefix=$MORTAR_DEPS/windows/usr gif exif
  [[ ! -e $prefix/lib/pkgconfig/libexif.pc ]] || return 0
  gif=$(python tools/fetch_source.py giflib)
  cp "$gif/gif_lib.h" "$prefix/include"
  windows_dll gif "$gif"/{dgif_lib,gif_err,gifalloc,openbsd-reallocarray}.c

  exif=$(python tools/fetch_source.py libexif)
  mkdir -p "$prefix/include/libexif"
  cp "$exif"/libexif/*.h "$prefix/include/libexif"
  echo '#include <stdint.h>' >"$prefix/include/libexif/_stdint.h"
  echo '#define GETTEXT_PACKAGE "libexif"' >"$prefix/include/libexif/config.h"
  windows_dll exif -I"$exif" -I"$prefix/include"{,/libexif} "$exif"/libexif/{,*/}*.c
  printf '%s\n' 'Name: libexif' 'Description: EXIF' 'Version: 0.6' "Libs: -L$prefix/lib -lexif" \
    >"$prefix/lib/pkgconfig/libexif.pc"
}

# C libraries from any compiler will do. C++ libraries must come from MinGW.
prepare_windows() {
  prepare_cross_build windows
  PYTHONPATH=cmake python tools/fetch_libraries.py windows "$MORTAR_DEPS/windows" \
    icu libjpeg-turbo libpng libtiff libwebp-base openjpeg zlib
  copy_header_libraries windows
  build_gif_and_exif_for_windows
  cross_build_library windows googletest
  cross_build_library windows fmtlib -DFMT_TEST=OFF -DFMT_DOC=OFF
  cross_build_library windows curl -DHTTP_ONLY=ON -DCURL_USE_SCHANNEL=ON -DBUILD_CURL_EXE=OFF \
    -DCURL_ZLIB=OFF -DCURL_USE_LIBSSH2=OFF -DCURL_USE_LIBPSL=OFF -DENABLE_UNICODE=ON
  cross_build_library windows freetype -DFT_DISABLE_{BROTLI,BZIP2,HARFBUZZ,PNG,ZLIB}=ON
  cross_build_highway windows
  cross_build_library windows yaml-cpp -DYAML_CPP_BUILD_{CONTRIB,TOOLS}=OFF -DCMAKE_UNITY_BUILD=ON
  target=libqpdf component=dev cross_build_library windows qpdf \
    -DUSE_IMPLICIT_CRYPTO=OFF -DREQUIRE_CRYPTO_NATIVE=ON -DINSTALL_EXAMPLES=OFF \
    -DCMAKE_PROJECT_INCLUDE="$PWD/tools/dev/qpdf-in-batches.cmake"
}

# Debian's arm64 builds of the libraries that this machine's build uses.
prepare_arm64() {
  local libraries
  mapfile -t libraries < <(sed -n '/^\[build\]/,/^$/{/-dev$/p}' tools/apt-packages.txt)
  prepare_cross_build arm64
  PYTHONPATH=cmake python tools/fetch_libraries.py arm64 "$MORTAR_DEPS/arm64" "${libraries[@]}"
  prepare_arm64_machine
}

# Runs a command with a Wine prefix of the project's own, whose server ends with the command.
with_wine() (
  export WINEPREFIX=$MORTAR_DEPS/windows/wine WINEDEBUG=-all
  # Without these, Wine offers to download Mono and Gecko, adds menu entries and debugs a crash.
  export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
  # Wine reads file names in the locale's encoding.
  export LC_ALL=C.UTF-8
  unset DISPLAY WAYLAND_DISPLAY
  mkdir -p "$WINEPREFIX"
  trap 'wineserver --kill' EXIT
  # Its services would otherwise start with the first test, and hold that test's output open.
  wineserver --persistent
  wineboot >/dev/null 2>&1
  "$@"
)

# The files that QEMU shows in place of this machine's. ONNX Runtime 1.31 crashes on Arm if
# /proc/cpuinfo describes another kind of processor.
prepare_arm64_machine() {
  local machine=$MORTAR_DEPS/arm64/machine core
  mkdir -p "$machine/proc" "$machine/usr/lib"
  ln -sfn /usr/aarch64-linux-gnu/lib "$machine/lib"
  ln -sfn "$MORTAR_DEPS/arm64/usr/lib/aarch64-linux-gnu" "$machine/usr/lib/aarch64-linux-gnu"
  for ((core = 0; core < $(getconf _NPROCESSORS_CONF); ++core)); do
    printf '%s\t: %s\n' processor "$core" Features 'fp asimd' 'CPU implementer' 0x41 \
      'CPU architecture' 8 'CPU variant' 0x0 'CPU part' 0xd03 'CPU revision' 4
    echo
  done >"$machine/proc/cpuinfo"
}

test_clang() {
  install_packages clang
  run_tests clang
}

test_windows() {
  prepare_windows
  build windows all tests
  with_wine ctest --preset windows --parallel "$MORTAR_JOBS"
}

test_arm64() {
  prepare_arm64
  run_tests arm64
}
