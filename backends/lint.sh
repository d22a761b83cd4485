#!/usr/bin/env bash
# Runs rustfmt and clippy on the Rust crates. With --format, reformats them instead.
set -euo pipefail
cd "$(dirname "$0")"

if [[ ${1-} == --format ]]; then exec cargo fmt; fi
cargo fmt --check
# Clippy only reads the engines' types. In the build's folder and profile, it reuses their macros
# and build scripts.
MORTAR_CHECKOUT=$PWD cargo clippy --locked --quiet --release --jobs "${MORTAR_JOBS:-default}" \
  --target-dir "${MORTAR_DEPS:?run this through ./dev lint}/cargo-target" -- -D warnings
