#include "ocr/recogniser.hpp"

#include <algorithm>
#include <bit>

#include "ocr/words.hpp"
#include "support/text.hpp"

namespace mortar::ocr {
namespace {

using detail::fail;

/// Longer lines are cut at gaps: the models are trained on short ones, and memory stays bounded.
constexpr int max_piece_width = 1280;
constexpr float max_line_width = 100'000;
/// A tight box read a little narrower is as accurate as at its true width, and faster.
constexpr float squeeze = 0.9F;
/// The models learnt short texts padded to this width. Without the padding they are several times
/// faster, but unsure of a character or two, and then take 0 for o and 7 for 1.
constexpr int trained_width = 320;
constexpr int short_width = 64;

float lowest_score(const std::vector<Glyph>& glyphs) {
  return glyphs.empty() ? 0 : std::ranges::min_element(glyphs, {}, &Glyph::score)->score;
}

Dictionary load_dictionary(const Network& network, const std::string& text) {
  std::vector<std::string> entries =
      text.empty() ? network.config.characters : parse_dictionary(text);
  if (entries.empty()) entries = parse_dictionary(network.session.metadata().custom["character"]);
  if (entries.empty()) {
    fail(ErrorCode::not_found,
         "the recogniser has no dictionary: expected a text file or inference.yml beside it, or "
         "the metadata key \"character\"");
  }
  std::int64_t class_count = network.output_size(2, 0);
  if (class_count == 0) {
    const Tensor<float> blank({1, 3, network.input_size(2, 48), network.input_size(3, 160)});
    class_count = network.session.run({Input(blank)})[0].tensor().shape()[-1];
  }
  return {entries, static_cast<std::size_t>(class_count)};
}

/// Undoes the blur of enlarging, which makes "rn" of "m" and the reverse. `reach` is the width of
/// one of the image's own pixels.
void sharpen(const detail::Planes& crop, int reach) {
  std::vector<float> blurred(crop.width);
  for (int row = 0; row < 3 * crop.height; ++row) {
    float* values = crop.data + row * crop.row_stride;
    std::copy_n(values, crop.width, blurred.begin());
    for (int x = reach; x + reach < crop.width; ++x) {
      const float edge = 2 * blurred[x] - blurred[x - reach] - blurred[x + reach];
      values[x] = std::clamp(blurred[x] + 0.3F * edge, -1.0F, 1.0F);
    }
  }
}

}  // namespace

Recogniser::Recogniser(const ReaderOptions& options)
    : network(options.models.recogniser, "recogniser", 3, options.recogniser.session, options),
      dictionary(load_dictionary(network, options.models.dictionary)),
      height_(network.input_size(2, 48)),
      fixed_width_(network.input_size(3, 0)),
      batch_size_(options.recogniser.batch_size),
      space_threshold_(options.recogniser.space_threshold) {
  if (batch_size_ == 0) batch_size_ = network.input_size(0, network.on_cpu() ? 1 : 8);
}

std::vector<Line> Recogniser::recognise(Job& job, std::span<const Box> boxes,
                                        std::span<const int> allowed, Padding padding) const {
  std::vector<Ink> inks(boxes.size());
  job.for_each(boxes.size(), [&](std::size_t line) { inks[line] = measure_ink(job, boxes[line]); });
  std::vector<Piece> pieces;
  for (std::size_t line = 0; line < boxes.size(); ++line)
    cut(line, boxes[line], inks[line], pieces);

  if (fixed_width_ > 0) padding = Padding::never;
  if (padding == Padding::always) {
    for (Piece& piece : pieces) piece.padded_width = std::max(piece.padded_width, trained_width);
  }
  read_all(job, pieces, allowed);
  if (padding == Padding::if_doubtful) read_short_again(job, pieces, allowed);

  std::vector<std::vector<Glyph>> glyphs(boxes.size());
  for (Piece& piece : pieces)
    std::ranges::move(piece.glyphs, std::back_inserter(glyphs[piece.line]));
  std::vector<Line> lines;
  lines.reserve(boxes.size());
  for (std::size_t line = 0; line < boxes.size(); ++line) {
    lines.push_back(make_line(std::move(glyphs[line]), inks[line], boxes[line], space_threshold_));
  }
  return lines;
}

void Recogniser::read_short_again(Job& job, std::span<Piece> pieces,
                                  std::span<const int> allowed) const {
  std::vector<Piece*> doubtful;
  std::vector<Piece> padded;
  for (Piece& piece : pieces) {
    if (piece.width > short_width || lowest_score(piece.glyphs) >= 0.95F) continue;
    doubtful.push_back(&piece);
    padded.emplace_back(piece).padded_width = trained_width;
  }
  read_all(job, padded, allowed);
  for (std::size_t index = 0; index < padded.size(); ++index) {
    // With the padding, a speck too is some character, but not surely so.
    const float to_beat = std::max(lowest_score(doubtful[index]->glyphs), 0.75F);
    if (lowest_score(padded[index].glyphs) > to_beat) *doubtful[index] = std::move(padded[index]);
  }
}

void Recogniser::read_all(Job& job, std::span<Piece> pieces, std::span<const int> allowed) const {
  std::vector<Piece*> queue;
  queue.reserve(pieces.size());
  for (Piece& piece : pieces) queue.push_back(&piece);
  // Widest first, so that the threads finish together. Only equal widths share a batch, since
  // padding changes what the model reads.
  std::ranges::sort(queue, std::greater(), &Piece::padded_width);
  std::vector<std::vector<Piece*>> batches;
  for (Piece* piece : queue) {
    if (batches.empty() || batches.back().size() == batch_size_ ||
        batches.back()[0]->padded_width != piece->padded_width) {
      batches.emplace_back();
    }
    batches.back().push_back(piece);
  }
  job.for_each(batches.size(), [&](std::size_t index) { read(job, batches[index], allowed); });
}

Ink Recogniser::measure_ink(Job& job, const Box& box) const {
  const auto width =
      static_cast<int>(std::clamp(aspect_of(box) * height_ * squeeze, 8.0F, max_line_width));
  Tensor<float> crop({1, 3, height_ / 2, width});
  job.crop(box, {}, planes_of(crop, 0, width));
  return Ink(planes_of(crop, 0, width));
}

void Recogniser::cut(std::size_t line, const Box& box, const Ink& ink,
                     std::vector<Piece>& pieces) const {
  const int limit = fixed_width_ > 0 ? fixed_width_ : max_piece_width;
  const float columns = ink.width();
  for (int begin = 0, end = 0; begin < ink.width(); begin = end) {
    end = ink.width();
    if (end - begin > limit) {
      const int from = begin + limit / 2;
      const int to = std::max(std::min(begin + limit, end - limit / 4), from + 1);
      const Gap gap = ink.widest_gap(from, to);
      end = std::clamp((gap.begin + gap.end) / 2, from, to);
    }
    const int width = end - begin;
    int padded_width = std::max(round_up(width, 8), 32);
    if (network.few_shapes) padded_width = 160 * std::bit_ceil<unsigned>((width + 159) / 160);
    if (fixed_width_ > 0) padded_width = fixed_width_;
    pieces.push_back(
        {line, slice(box, begin / columns, end / columns), begin, width, padded_width});
  }
}

void Recogniser::read(Job& job, std::span<Piece* const> batch, std::span<const int> allowed) const {
  const int count = network.input_size(0, network.few_shapes ? batch_size_ : batch.size());
  if (std::ssize(batch) > count) {
    fail(ErrorCode::invalid_argument, "the recogniser takes batches of ", count, ", not ",
         batch_size_);
  }
  const int width = batch[0]->padded_width;
  Tensor<float> input({count, 3, height_, width});
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const detail::Planes planes = planes_of(input, index, batch[index]->width);
    job.crop(batch[index]->box, {}, planes);
    const float enlargement = height_ / height_of(batch[index]->box);
    if (enlargement >= 1.5F) sharpen(planes, std::lround(std::min(enlargement, 16.0F)));
  }

  const Tensor<float> output = network.run(input, job);
  const std::size_t size = output.size() / count;
  // The models halve the width three times, whatever they round.
  const float step_width = std::round(static_cast<float>(width) / output.shape()[1]);
  for (std::size_t index = 0; index < batch.size(); ++index) {
    Piece& piece = *batch[index];
    piece.glyphs = decode_ctc(output.data().subspan(index * size, size), dictionary, allowed,
                              piece.begin + step_width / 2, step_width);
    // The model saw nothing of a cut, so there the pixels alone say whether it is a space.
    if (piece.begin > 0 && !piece.glyphs.empty()) piece.glyphs[0].space_before = 0.1F;
  }
}

}  // namespace mortar::ocr
