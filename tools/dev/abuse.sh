# shellcheck shell=bash
# Fuzzers, ThreadSanitizer and the soaks. See docs/testing.md.

dev_fuzz() {
  install_test_tools
  install_packages clang
  build fuzz mortar_fuzz
  python -m tests.fuzz.run "$@"
}

test_abuse() {
  build release mortar_cli mortar_fast_cpu soak_test
  build/release/bin/soak_test
  pytest -s tests/abuse/soak_images.py
  dev_fuzz all 20
}

test_tsan() {
  install_packages clang
  build tsan threads_test fast_cpu_test
  local program=build/tsan/bin/threads_test report
  # ONNX Runtime's own atomics cannot be seen, so the bytes that it copies would seem to race.
  local -x TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1
  "$program"
  build/tsan/bin/fast_cpu_test --gtest_filter='Threads.*:WorkQueue.*'
  report=$("$program" --gtest_also_run_disabled_tests --gtest_filter='*.DISABLED_Race*' 2>&1) || true
  if ! grep 'SUMMARY: ThreadSanitizer: data race' <<<"$report"; then
    echo "dev: ThreadSanitizer missed a deliberate race" >&2
    return 1
  fi
}

prepare_bench_scaling() {
  build release mortar_cli mortar_fast_cpu
}
