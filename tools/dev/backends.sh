# shellcheck shell=bash
# tract and candle.

has_recent_rust() {
  local version
  version=$(rustc --version 2>/dev/null) && [[ $version =~ ^rustc\ 1\.([0-9]+) ]] &&
    ((BASH_REMATCH[1] >= 92)) && cargo clippy --version &>/dev/null &&
    cargo fmt --version &>/dev/null
}

# Puts cargo, clippy and rustfmt on the path: the machine's own, or else conda-forge's.
install_rust() {
  install_packages backends
  export CARGO_BUILD_JOBS=$MORTAR_JOBS
  has_recent_rust && return
  local version=1.95.0 platform=linux-64 target folder library
  [[ $(uname -m) != aarch64 ]] || platform=linux-aarch64
  target=$(uname -m)-unknown-linux-gnu
  folder=$MORTAR_DEPS/rust-$version
  library=$folder/lib/rustlib/$target/lib
  if [[ ! -d $library ]]; then
    echo "dev: installing Rust $version into $folder" >&2
    python3 cmake/fetch_package.py conda "rust ==$version" "$folder" bin lib --platform $platform
    python3 cmake/fetch_package.py conda "rust-std-$target ==$version" "$library" \
      "lib/rustlib/$target/lib/*" --platform noarch
  fi
  export PATH="$folder/bin:$PATH"
}

build_backends() {
  install_rust
  grep -qs MORTAR_BUILD_BACKENDS:BOOL=ON build/release/CMakeCache.txt ||
    cmake --preset release -DMORTAR_BUILD_BACKENDS=ON
  build release backends "${@:-all}"
}

test_backends() {
  enable_python
  build_backends all backends_test conformance_runner
  local -x MORTAR_REQUIRE_BACKENDS=1 # a missing library fails the tests, which would skip it
  ctest --preset release --tests-regex '^backends$'
  pytest --slow tests/backends
}

# As much of `asan` and `backends` as CI has time for: the core library and tract, unoptimised.
test_spot() {
  install_rust
  (cd backends && MORTAR_CHECKOUT=$PWD cargo build --locked --quiet --package mortar-tract \
    --target-dir "$MORTAR_DEPS/cargo-target")
  build spot backends_test session_test value_test
  cp --remove-destination "$MORTAR_DEPS/cargo-target/debug/libmortar_tract.so" build/spot/lib
  GTEST_FILTER='-*/candle' MORTAR_REQUIRE_BACKENDS=1 \
    ctest --preset spot --tests-regex '^(backends|session|value)$'
}

prepare_bench_backends() {
  enable_python
  build_backends
}
