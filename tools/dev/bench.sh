# shellcheck shell=bash
# The benchmark of real models, which needs only the plug-in.

prepare_bench_models() {
  build release mortar_fast_cpu fma_peak_bench
}
