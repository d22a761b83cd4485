#include "fast_cpu/buffer.hpp"

#include <cstddef>
#include <cstring>
#include <new>

#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
#define MORTAR_MAPS_PAGES
#include <sys/mman.h>
#endif

namespace mortar::fast_cpu {

// Aligning by hand is several times faster than the heap's aligned blocks, and plans make many.
Buffer::Buffer(Index bytes) : size_(bytes) {
  std::size_t space = bytes + line_bytes;
  const std::shared_ptr<void> block(::operator new(space),
                                    [](void* data) { ::operator delete(data); });
  void* start = block.get();
  data_ = {block, static_cast<std::byte*>(std::align(line_bytes, bytes, start, space))};
}

Buffer Buffer::copy_of(const void* data, Index bytes) {
  Buffer buffer(bytes);
  if (bytes > 0) std::memcpy(buffer.data(), data, bytes);
  return buffer;
}

Buffer Buffer::piece(Index offset, Index bytes) const {
  Buffer buffer;
  buffer.data_ = {data_, data_.get() + offset};
  buffer.size_ = bytes;
  return buffer;
}

Buffer Buffer::mapped(Index bytes) {
#ifdef MORTAR_MAPS_PAGES
  constexpr Index huge_page = Index{2} << 20;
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
    buffer.data_.reset(static_cast<std::byte*>(start), [=](std::byte*) { munmap(pages, length); });
    buffer.size_ = bytes;
    return buffer;
  }
#endif
  return Buffer(bytes);
}

}  // namespace mortar::fast_cpu
