#include "fast_cpu/steps/window_rows.hpp"

#include <cstring>

namespace mortar::fast_cpu {

namespace {

/// Those of the positions for which all of the taps lie within the input.
Range inside(const Sweep& sweep, Range positions, Range taps) {
  const Index room = sweep.input - 1 - sweep.source(0, taps.end - 1);
  const Index begin =
      std::clamp(divide_up(std::max<Index>(-sweep.source(0, taps.begin), 0), sweep.stride),
                 positions.begin, positions.end);
  return {begin, std::clamp(room < 0 ? 0 : room / sweep.stride + 1, begin, positions.end)};
}

}  // namespace

void WindowRows::pad(Strided<std::uint8_t> output, Range rows, Index bytes) const {
  for (Index row = rows.begin; row < rows.end; ++row) std::memset(output.row(row), padding, bytes);
}

void WindowRows::gather_sequence(Index member, Range positions,
                                 Strided<std::uint8_t> output) const {
  const Sweep& down = geometry.down;
  const Index bytes = wanted.size();
  for (Index tap = 0; tap < down.size; ++tap, output.data += bytes) {
    const Range present = inside(down, positions, {tap, tap + 1});
    pad(output, {0, present.begin - positions.begin}, bytes);
    for (Index at = present.begin; at < present.end;) {
      const Index row = member * down.input + down.source(at, tap);
      const Index count =
          std::min(present.end - at, (input.wrap_after(row) - row - 1) / down.stride + 1);
      kernels.copy_bytes({input.row<std::uint8_t>(row) + wanted.begin, down.stride * input.pitch},
                         {output.row(at - positions.begin), output.pitch}, count, bytes, flip);
      at += count;
    }
    pad(output, {present.end - positions.begin, positions.size()}, bytes);
  }
}

void WindowRows::gather_across(const std::uint8_t* row, Range xs,
                               Strided<std::uint8_t> output) const {
  const Sweep& across = geometry.across;
  const Index bytes = wanted.size();
  const auto copy = [&](Range some, Range taps) {
    if (some.empty()) return;
    kernels.copy_bytes({row + across.source(some.begin, taps.begin) * pixel_bytes + wanted.begin,
                        across.stride * pixel_bytes},
                       {output.row(some.begin - xs.begin) + taps.begin * bytes, output.pitch},
                       some.size(), taps.size() * bytes, flip);
  };
  // Away from the edges, neighbouring taps may be one run.
  const bool joins = across.dilation == 1 && bytes == pixel_bytes;
  const Range middle = joins ? inside(across, xs, {0, across.size}) : Range{xs.end, xs.end};
  copy(middle, {0, across.size});
  for (const Range edge : {Range{xs.begin, middle.begin}, Range{middle.end, xs.end}}) {
    for (Index tap = 0; tap < across.size && !edge.empty(); ++tap) {
      const Range present = inside(across, edge, {tap, tap + 1});
      const Strided<std::uint8_t> column{output.data + tap * bytes, output.pitch};
      pad(column, {edge.begin - xs.begin, present.begin - xs.begin}, bytes);
      copy(present, {tap, tap + 1});
      pad(column, {present.end - xs.begin, edge.end - xs.begin}, bytes);
    }
  }
}

void WindowRows::gather(Index row, Range pixels, Strided<std::uint8_t> output) const {
  const Sweep& down = geometry.down;
  if (geometry.across.is_single()) {
    for_each_member({row + pixels.begin, row + pixels.end}, down.output,
                    [&](Index member, Range positions) {
                      gather_sequence(member, positions, output);
                      output.data = output.row(positions.size());
                    });
    return;
  }
  const Index bytes_across = geometry.across.size * wanted.size();
  for_each_member(pixels, geometry.across.output, [&](Index later_rows, Range xs) {
    const Index image = (row + later_rows) / down.output;
    for (Index tap = 0; tap < down.size; ++tap) {
      const Index source = down.source(row + later_rows - image * down.output, tap);
      const Strided<std::uint8_t> part{output.data + tap * bytes_across, output.pitch};
      if (down.exists(source)) {
        gather_across(input.row<std::uint8_t>(image * down.input + source), xs, part);
      } else {
        pad(part, {0, xs.size()}, bytes_across);
      }
    }
    output.data = output.row(xs.size());
  });
}

}  // namespace mortar::fast_cpu
