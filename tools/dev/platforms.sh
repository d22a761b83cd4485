# shellcheck shell=bash
# Clang, Windows under Wine, and arm64 under QEMU. docs/platforms.md says what each covers.
# What a cross build needs is kept in $MORTAR_DEPS/<platform>.

# cross_build_library PLATFORM PACKAGE [CMAKE_ARGUMENT...]: a static library from a source package.
cross_build_library() {
  local root=$MORTAR_DEPS/$1 package=$2 toolchains=(cmake/toolchains/*"$1"*.cmake)
  local folder=$root/build-$package sources
  shift 2
  [[ ! -e $root/usr/$package.installed ]] || return 0
  echo "dev: building $package in $root" >&2
  sources=$(python tools/fetch_source.py "$package")
  cmake -S "$sources" -B "$folder" -G Ninja --toolchain "$PWD/${toolchains[0]}" \
    -Wno-dev --log-level=WARNING -DCMAKE_INSTALL_PREFIX="$root/usr" -DCMAKE_BUILD_TYPE=None \
    -DBUILD_SHARED_LIBS=OFF -DCMAKE_POSITION_INDEPENDENT_CODE=ON "$@"
  cmake --build "$folder" --parallel "$MORTAR_JOBS" --target install >"$folder/log" ||
    { cat "$folder/log" >&2; return 1; }
  rm -r "$folder"
  touch "$root/usr/$package.installed"
}

prepare_cross_build() {
  local root=$MORTAR_DEPS/$1
  install_packages "$1"
  PYTHONPATH=cmake python tools/fetch_assets.py "$root/assets" "tests/platforms/$1-assets.toml"
  ln -sfn "$MORTAR_DEPS/assets/ocr-v4" "$root/assets/ocr-v4"
  # Libraries that are only headers serve any system, once apart from this machine's C library.
  dpkg -L libhwy-dev libprotozero-dev libdlpack-dev libcli11-dev nlohmann-json3-dev |
    sed -n 's,^/\(usr/\(include\|share/cmake\)/\),\1,p' |
    tar -c -C / --no-recursion -T - | tar -x -C "$root"
  cross_build_library "$1" googletest
}

prepare_windows() {
  prepare_cross_build windows
  cross_build_library windows fmtlib -DFMT_TEST=OFF -DFMT_DOC=OFF
  cross_build_library windows curl -DHTTP_ONLY=ON -DCURL_USE_SCHANNEL=ON -DBUILD_CURL_EXE=OFF \
    -DBUILD_TESTING=OFF -DCURL_ZLIB=OFF -DCURL_USE_LIBSSH2=OFF -DCURL_USE_LIBPSL=OFF \
    -DENABLE_UNICODE=ON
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
  mkdir -p "$machine/proc"
  ln -sfn /usr/aarch64-linux-gnu/lib "$machine/lib"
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
  prepare_cross_build arm64
  prepare_arm64_machine
  run_tests arm64
}
