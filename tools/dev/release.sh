# shellcheck shell=bash
# The packages and the API reference.

dev_package() {
  install_packages build
  install_packages package
  # The licences of the backends' crates are not collected.
  cmake --preset release -DMORTAR_BUILD_BACKENDS=OFF >/dev/null
  build release all
  cpack --config build/release/CPackConfig.cmake -B build/dist "$@"
  rm -r build/dist/_CPack_Packages
}

dev_wheel() {
  install_packages build
  install_packages wheel
  mkdir -p build
  grep -E '^(auditwheel|cython|numpy|patchelf|scikit-build-core)==' tools/requirements.txt \
    >build/wheel-requirements.txt
  install_python_packages build/wheel-requirements.txt
  rm -rf build/dist/unrepaired build/dist/*.whl
  # Python would name the compiler g++, and ccache would not know the objects of build/release.
  CXX=${CXX:-c++} CMAKE_BUILD_PARALLEL_LEVEL=$MORTAR_JOBS pip wheel --disable-pip-version-check \
    --no-deps --no-build-isolation --wheel-dir build/dist/unrepaired .
  python tools/release/repair_wheel.py build/dist/unrepaired/*.whl build/dist
  rm -r build/dist/unrepaired
}

dev_docs() {
  install_packages docs
  rm -rf build/docs
  mkdir -p build/docs
  MORTAR_DOCS_DIR=build/docs doxygen docs/Doxyfile
  echo "build/docs/html/index.html"
}
