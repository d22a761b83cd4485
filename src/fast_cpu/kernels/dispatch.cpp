#include "fast_cpu/kernels/dispatch.hpp"

#include <atomic>
#include <stdexcept>
#include <string>

#include "fast_cpu/kernels/dots.hpp"
#include "fast_cpu/kernels/processor.hpp"

namespace mortar::fast_cpu {

extern const Kernels avx512_kernels;
extern const Kernels avx2_kernels;
extern const Kernels neon_kernels;
extern const Kernels portable_kernels;
extern const DotKernels amx_dots;
extern const DotKernels avx512vnni_dots;
extern const DotKernels avxvnni_dots;
extern const DotKernels neondot_dots;

namespace {

[[maybe_unused]] const Instructions instructions = read_instructions();

[[maybe_unused]] Kernels with_dots(Kernels kernels, std::string_view name, const DotKernels& dots) {
  kernels.name = name;
  kernels.dots = &dots;
  return kernels;
}

#if defined(MORTAR_X86_KERNELS)
const Kernels avxvnni = with_dots(avx2_kernels, "avxvnni", avxvnni_dots);
#endif

#if defined(MORTAR_X86_KERNELS) && !defined(MORTAR_NO_AVX512)
const DotKernels vnni_alone = [] {
  DotKernels dots = avx512vnni_dots;
  dots.sum_bfloats = nullptr;
  dots.to_bfloats = nullptr;
  return dots;
}();
const Kernels amx = with_dots(avx512_kernels, "amx", amx_dots);
const Kernels avx512bf16 = with_dots(avx512_kernels, "avx512bf16", avx512vnni_dots);
const Kernels avx512vnni = with_dots(avx512_kernels, "avx512vnni", vnni_alone);

/// Threads that race to be first agree, so this needs no lock that a fork could leave held.
bool tiles_work() {
  enum Verdict : std::uint8_t { untried, good, bad };
  static constinit std::atomic<Verdict> verdict = untried;
  if (verdict == untried) verdict = ask_for_tiles() && agree(amx_dots, vnni_alone) ? good : bad;
  return verdict == good;
}
#elif defined(MORTAR_NEON_KERNELS)
const DotKernels neon_quads = [] {
  DotKernels dots = neondot_dots;
  dots.trails_runtime = instructions.neon_matrices;
  return dots;
}();
const Kernels neondot = with_dots(neon_kernels, "neondot", neon_quads);
#endif

}  // namespace

bool agree(const DotKernels& first, const DotKernels& second) {
  constexpr Index depth = 2 * strip_line;
  constexpr Index strips = 3;
  std::vector<std::uint8_t> data((most_tile_rows + strips * strip_columns) * depth);
  std::uint32_t noise = 1;
  for (std::uint8_t& byte : data) byte = (noise = noise * 1664525 + 1013904223) >> 24;
  const auto sums_of = [&](const DotKernels& kernels) {
    std::vector<std::int32_t> sums(most_tile_rows * tile_columns);
    if (kernels.prepare != nullptr) kernels.prepare();
    kernels.sum_bytes({.rows = most_tile_rows,
                       .strips = strips,
                       .depth = depth,
                       .left = {data.data(), depth},
                       .weights = reinterpret_cast<std::byte*>(&data[most_tile_rows * depth]),
                       .sums = sums.data()});
    return sums;
  };
  return sums_of(first) == sums_of(second);
}

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> supported;
#if defined(MORTAR_X86_KERNELS) && !defined(MORTAR_NO_AVX512)
  if (instructions.amx && tiles_work()) supported.push_back(&amx);
  if (instructions.fast_avx512_bf16) supported.push_back(&avx512bf16);
  if (instructions.avx512_vnni) supported.push_back(&avx512vnni);
  if (instructions.avx512) supported.push_back(&avx512_kernels);
#endif
#if defined(MORTAR_X86_KERNELS)
  if (instructions.avx_vnni) supported.push_back(&avxvnni);
  if (instructions.avx2) supported.push_back(&avx2_kernels);
#elif defined(MORTAR_NEON_KERNELS)
  if (instructions.neon_dot) supported.push_back(&neondot);
  supported.push_back(&neon_kernels);
#endif
  supported.push_back(&portable_kernels);
  return supported;
}

const Kernels& kernels_named(std::string_view name) {
  std::string choices;
  for (const Kernels* kernels : supported_kernels()) {
    if (kernels->name == name) return *kernels;
    if (!choices.empty()) choices += ", ";
    choices += kernels->name;
  }
  throw std::invalid_argument("the instruction set \"" + std::string(name) +
                              "\" is not one that this processor supports: " + choices);
}

}  // namespace mortar::fast_cpu
