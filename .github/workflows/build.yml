# Mortar and its wheel on Linux, macOS and Windows. docs/platforms.md says what has been run.
name: build

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  ORT_DISABLE_TELEMETRY: "1"
  VCPKG_DISABLE_METRICS: "1"

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      # The tests end processes whose parents have gone, and something must then collect them.
      options: --init
    timeout-minutes: 90
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git python3
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run
      - run: ./dev wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-linux
          path: build/dist/*.whl
          if-no-files-found: error

  vcpkg:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: macos, runner: macos-15, triplet: arm64-osx-mortar, wheels: true }
          - { name: msvc, runner: windows-2025, triplet: x64-windows-mortar, wheels: false }
          # The wheel comes from clang-cl, with which fast-cpu has AVX-512 too.
          - name: clang-cl
            runner: windows-2025
            triplet: x64-windows-mortar
            toolset: -T ClangCL
            wheels: true
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    env:
      CMAKE_TOOLCHAIN_FILE: ${{ github.workspace }}/build/vcpkg/scripts/buildsystems/vcpkg.cmake
      VCPKG_OVERLAY_TRIPLETS: ${{ github.workspace }}/cmake/triplets
      VCPKG_BINARY_SOURCES: clear;files,${{ github.workspace }}/build/vcpkg-cache,readwrite
      # That of ONNX Runtime's own library.
      MACOSX_DEPLOYMENT_TARGET: "14.0"
      CMAKE_BUILD_PARALLEL_LEVEL: 4
      # scikit-build-core reads this too.
      CMAKE_ARGS: -DVCPKG_TARGET_TRIPLET=${{ matrix.triplet }} ${{ matrix.toolset }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: microsoft/vcpkg
          path: build/vcpkg
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: build/vcpkg-cache
          key: vcpkg-${{ matrix.name }}-${{ github.run_id }}
          restore-keys: vcpkg-${{ matrix.name }}-
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: runner.os == 'macOS'
        run: brew install autoconf autoconf-archive automake libtool

      - name: Build
        run: |
          read -ra arguments <<<"$CMAKE_ARGS"
          cmake -B build/native "${arguments[@]}" -DVCPKG_MANIFEST_FEATURES=tests \
            -DMORTAR_BUILD_BENCHMARKS=OFF
          cmake --build build/native --config Release
          cmake --build build/native --config Release \
            --target fast_cpu_test ocr_parts_test tensor_files_test value_test
      - name: Run the tests that need no downloads
        run: >
          ctest --test-dir build/native --build-config Release --output-on-failure
          --no-tests=error --tests-regex '^(fast_cpu|ocr_parts|tensor_files|value)$'
      - name: Install, and read a receipt
        run: |
          cmake --install build/native --config Release --prefix build/prefix
          build/prefix/bin/mortar doctor
          build/prefix/bin/mortar ocr docs/images/receipt.png | grep -i total

      - if: matrix.wheels
        name: Build the wheels, and read the receipt with each
        run: pipx run 'cibuildwheel>=3,<5' --output-dir build/dist
      - if: matrix.wheels
        uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.name }}
          path: build/dist/*.whl
          if-no-files-found: error
