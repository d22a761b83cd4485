# shellcheck shell=bash
# What some benchmarks need: that of real models, only the plug-in.

prepare_bench_models() {
  build release mortar_fast_cpu fma_peak_bench
}

prepare_bench_ocr_pdf() {
  install_packages test tesseract-ocr
  enable_python
  build release all
}
