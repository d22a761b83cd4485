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

dev_docs() {
  install_packages docs
  rm -rf build/docs
  mkdir -p build/docs
  MORTAR_DOCS_DIR=build/docs doxygen docs/Doxyfile
  echo "build/docs/html/index.html"
}
