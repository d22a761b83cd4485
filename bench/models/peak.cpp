// Prints one core's float32 peak in GFLOP/s, for the instruction set named, from a loop of
// independent fused multiply-adds.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string_view>

namespace {

constexpr int chains = 12;
constexpr int rounds = 1 << 20;

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

template <typename Vector>
[[gnu::always_inline]] inline void multiply_add() {
  constexpr int lanes = sizeof(Vector) / sizeof(float);
  static volatile float opaque = 0.5F;
  const Vector factor = Vector{} + opaque;
  Vector sums[chains];
#pragma GCC unroll 12
  for (Vector& sum : sums) sum = Vector{} + opaque;
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
#pragma GCC unroll 12
  for (const Vector& sum : sums) {
    for (int lane = 0; lane < lanes; ++lane) opaque = sum[lane] / 2;
  }
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] void multiply_add_avx512() { multiply_add<Floats16>(); }
[[gnu::target("avx2,fma")]] void multiply_add_avx2() { multiply_add<Floats8>(); }
#endif

double gigaflops(void (*loop)(), int lanes) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double> best = std::chrono::hours(1);
  // A shared host can slow a core for seconds at a time.
  for (const auto end = Clock::now() + std::chrono::seconds(8); Clock::now() < end;) {
    const auto start = Clock::now();
    loop();
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  return 2e-9 * lanes * chains * rounds / best.count();
}

double peak([[maybe_unused]] std::string_view isa) {
#ifdef __x86_64__
  if (isa == "avx512") return gigaflops(multiply_add_avx512, 16);
  if (isa == "avx2") return gigaflops(multiply_add_avx2, 8);
#endif
  return gigaflops([] { multiply_add<Floats4>(); }, 4);
}

}  // namespace

int main(int count, char** arguments) {
  std::printf("%.1f\n", peak(count > 1 ? arguments[1] : ""));
}
