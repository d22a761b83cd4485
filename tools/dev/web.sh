# shellcheck shell=bash
# The browser build.

install_web_tools() {
  local stamp
  stamp=web/node_modules/.installed-$(cksum <web/package-lock.json | cut -d' ' -f1)
  [[ ! -e $stamp ]] || return 0
  echo "dev: installing web/package-lock.json" >&2
  npm ci --prefix web --no-audit --no-fund --ignore-scripts --loglevel=error >/dev/null
  touch "$stamp"
}

install_browser() {
  install_python_packages tests/web/requirements.txt
}

# Builds the npm package, the example, and any targets named.
build_web() {
  install_web_tools
  PYTHONPATH=cmake:tools python web/tools/build_web.py "$@"
}

dev_web() {
  install_packages build
  command -v npm >/dev/null || install_packages build npm
  install_python_packages web/tools/requirements.txt
  build_web
  [[ $* == --build ]] || exec python web/tools/serve.py "$@"
}

run_browser_tests() {
  MORTAR_TEST_WEB=1 PYTHONPATH=cmake:$PYTHONPATH pytest "$@"
}

test_web() {
  install_browser
  build release mortar_cli
  build_web browser_test conformance_runner
  run_browser_tests tests/web
}

# What runs in Chromium without Emscripten, which takes too long for the default tests.
test_web_quick() {
  install_browser
  install_web_tools
  run_browser_tests tests/web/quick
}

prepare_bench_web() {
  install_browser
  build release mortar_cli
  build_web time_model
  export PYTHONPATH=$PYTHONPATH:$PWD/web/tools
}
