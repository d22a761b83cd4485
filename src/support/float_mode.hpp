#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#elif defined(_M_ARM64)
#include <intrin.h>
#endif

namespace mortar::detail {

/// While it lives, this thread treats denormal floats as zero; some processors take a hundred times
/// longer over them. The runtime would set that mode on a caller's thread once and for good.
class FlushDenormals {
 public:
  explicit FlushDenormals(bool on = true) : on_(on), saved_(on ? read() : 0) {
    if (on_) write(saved_ | flush_bits);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() {
    if (on_) write(saved_);
  }

 private:
#if defined(__x86_64__) || defined(_M_X64)
  static constexpr std::uint64_t flush_bits = 0x8040;  // flush to zero, denormals are zero
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush_bits = 1U << 24;
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#elif defined(_M_ARM64)
  static constexpr std::uint64_t flush_bits = 1U << 24;
  static constexpr int fpcr = 0x5A20;  // ARM64_FPCR, which needs windows.h
  static std::uint64_t read() { return _ReadStatusReg(fpcr); }
  static void write(std::uint64_t mode) { _WriteStatusReg(fpcr, static_cast<__int64>(mode)); }
#else
  static constexpr std::uint64_t flush_bits = 0;
  static std::uint64_t read() { return 0; }
  static void write(std::uint64_t) {}
#endif

  bool on_;
  std::uint64_t saved_;
};

}  // namespace mortar::detail
