"""Benchmarks. `./dev bench NAME` runs the package of that name."""
