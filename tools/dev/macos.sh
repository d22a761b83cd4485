# shellcheck shell=bash
# macOS arm64 from Linux. Everything is compiled and linked, and the files are read, but none runs.

# The layout of Xcode's SDK, from the parts in tests/platforms/macos-assets.toml.
assemble_macos_sdk() {
  local assets=$MORTAR_DEPS/macos/assets usr=$MORTAR_DEPS/macos/sdk/usr name
  # The copies keep their times, so that nothing is compiled again.
  rm -rf "$usr"
  mkdir -p "$usr/lib" "$usr/include/c++/v1"
  cp -a "$assets"/zig/any-macos-any/. "$usr/include"
  cp -a "$assets"/zig/include/. "$assets"/zig/*.h "$usr/include/c++/v1"
  cp -a "$assets"/zig/libSystem.tbd "$assets"/libcxx/* "$usr/lib"
  for name in dl m pthread; do ln -sfn libSystem.tbd "$usr/lib/lib$name.tbd"; done
}

# macos_stand_in PACKAGE FOLDER FLAGS: this machine's headers of a library, and how to link it.
macos_stand_in() {
  local prefix=$MORTAR_DEPS/macos/usr
  cp -a "$(pkg-config --variable=includedir "$1")/$2" "$prefix/include"
  printf '%s\n' "Name: $1" 'Description: A stand-in' "Version: $(pkg-config --modversion "$1")" \
    "Libs: $3" >"$prefix/lib/pkgconfig/$1.pc"
}

# macos_c_stand_in PACKAGE NAME: a C library has the same symbols on every system, and a list of
# them is all that the linker reads.
macos_c_stand_in() {
  local folder=$MORTAR_DEPS/macos/usr/lib symbols
  macos_stand_in "$1" "$1" "-L$folder -l$2"
  [[ ! -e $folder/lib$2.tbd ]] || return 0
  symbols=$(nm --dynamic --defined-only --just-symbols --without-symbol-versions \
    "$(pkg-config --variable=libdir "$1")/lib$2.so" | sed 's/^/_/' | paste -sd,)
  printf '%s\n' '--- !tapi-tbd' 'tbd-version: 4' 'targets: [arm64-macos]' \
    "install-name: '@rpath/lib$2.dylib'" \
    "exports: [{targets: [arm64-macos], symbols: [$symbols]}]" ... >"$folder/lib$2.tbd"
}

prepare_macos() {
  prepare_cross_build macos
  assemble_macos_sdk
  PYTHONPATH=cmake python tools/fetch_libraries.py macos "$MORTAR_DEPS/macos" \
    fmt==12.1.0 freetype==2.12.1 giflib==5.2.2 icu==78.3 libcurl==8.18.0 libjpeg-turbo==3.0.0 \
    libpng==1.6.43 libtiff==4.6.0 libwebp-base==1.4.0 libzlib==1.3.1 openjpeg==2.5.2 \
    openssl==3.6.1 yaml-cpp==0.8.0 zlib==1.3.1
  copy_header_libraries macos
  macos_c_stand_in libexif exif
  macos_c_stand_in fontconfig fontconfig
  # qpdf takes minutes to compile. Its symbols stay unbound, and a test sees that no others do.
  macos_stand_in libqpdf qpdf -Wl,-undefined,dynamic_lookup
  cross_build_library macos googletest
  cross_build_highway macos
}

test_macos() {
  prepare_macos
  # With the tests that the workflow runs on macOS.
  build macos all {fast_cpu,ocr_parts,tensor_files,value}_test
  MORTAR_BUILD_DIR=$PWD/build/macos pytest tests/platforms/macos_files.py
}
