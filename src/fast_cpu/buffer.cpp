#include "fast_cpu/buffer.hpp"

#include <cstddef>
#include <new>

#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
#define MORTAR_MAPS_PAGES
#include <sys/mman.h>
#endif

namespace mortar::fast_cpu {

namespace {
constexpr std::align_val_t line_alignment{floats_per_line * sizeof(float)};
}

Buffer::Buffer(Index size)
    : data_(static_cast<float*>(::operator new(size * sizeof(float), line_alignment)),
            [](float* data) { ::operator delete(data, line_alignment); }),
      size_(size) {}

Buffer Buffer::mapped(Index size) {
#ifdef MORTAR_MAPS_PAGES
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t bytes = size * sizeof(float);
  if (bytes >= huge_page / 2) {
    // Huge pages spare the TLB, and only aligned ranges get them.
    const std::size_t used = round_up(bytes, huge_page);
    const std::size_t length = used + huge_page;
    void* pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    void* start = pages;
    std::size_t space = length;
    std::align(huge_page, used, start, space);
    madvise(start, used, MADV_HUGEPAGE);
    Buffer buffer;
    buffer.data_.reset(static_cast<float*>(start), [=](float*) { munmap(pages, length); });
    buffer.size_ = size;
    return buffer;
  }
#endif
  return Buffer(size);
}

}  // namespace mortar::fast_cpu
