#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "image/codecs.hpp"

namespace mortar::detail {

const char* deflate_damage(std::string_view data, std::size_t& allowance) {
  if (data.size() < 3) return nullptr;
  z_stream stream{.next_in = unsigned_data(data), .avail_in = static_cast<uInt>(data.size())};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  Bytef discarded[1 << 14];
  int status = Z_OK;
  bool after_last_block = false;
  while (status == Z_OK && stream.total_in + stream.total_out < allowance) {
    stream.next_out = discarded;
    stream.avail_out = sizeof discarded;
    status = inflate(&stream, Z_BLOCK);
    constexpr int last_block_ended = 64 | 128;
    after_last_block |= (stream.data_type & last_block_ended) == last_block_ended;
  }
  allowance -= std::min<std::size_t>(stream.total_in + stream.total_out, allowance);
  if (status == Z_OK || status == Z_STREAM_END) return nullptr;
  if (status != Z_BUF_ERROR) return "the compressed data is corrupt";
  // Some programs leave out the checksum, or only flush the stream.
  const bool is_whole = after_last_block || data.ends_with(std::string_view("\0\0\xFF\xFF", 4));
  return is_whole ? nullptr : "the compressed data ends early";
}

}  // namespace mortar::detail
