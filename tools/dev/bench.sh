# shellcheck shell=bash
# What some benchmarks need in place of the whole build.

prepare_bench_models() {
  enable_python
  build release python fma_peak_bench
}

prepare_bench_ocr_pdf() {
  install_packages test tesseract-ocr
  enable_python
  build release all
}
