#include "ocr/orientation.hpp"

#include <algorithm>
#include <numeric>

#include "ocr/unicode.hpp"
#include "ocr/words.hpp"

namespace mortar::ocr {
namespace {

/// Lines that score better than this are not worth a second opinion.
constexpr float sure_score = 0.95F;
/// Lines that score worse than this are tried upside down, whatever the classifier says.
constexpr float poor_score = 0.75F;
/// Enough to tell text from what is none.
constexpr auto unpadded = Recogniser::Padding::never;

/// Grows with the number of characters and with their certainty.
float evidence(const Line& line) {
  float sum = 0;
  for (const Word& word : line.words)
    sum += decode_utf8(word.text).size() * std::pow(word.score, 4.0F);
  return sum;
}

/// Digits and many letters read nearly as well upside down, so a narrow win is not enough.
bool is_clearly_better(float challenger, float holder) { return challenger > 1.2F * holder + 0.5F; }

struct Samples {
  /// The longest lines that run along the page, and the longest that run across it.
  std::array<std::vector<Box>, 2> boxes;
  /// Which of the two most of the text does.
  int quarters = 0;
};

Samples sample_lines(const std::vector<Line>& lines) {
  Samples samples;
  std::array<float, 2> lengths{};
  for (const Line& line : lines) {
    const int quarters = aspect_of(line.box) < 0.5F ? 1 : 0;
    lengths[quarters] +=
        aspect_of(samples.boxes[quarters].emplace_back(turned(line.box, quarters)));
  }
  samples.quarters = lengths[1] > lengths[0] ? 1 : 0;
  for (std::vector<Box>& sample : samples.boxes) {
    std::ranges::sort(sample, std::greater(), aspect_of);
    sample.resize(std::min<std::size_t>(sample.size(), 5));
  }
  return samples;
}

}  // namespace

int Orientation::page_quarters(Job& job, const std::vector<Line>& lines) const {
  const auto [samples, quarters] = sample_lines(lines);
  const std::vector<Box>& sample = samples[quarters];
  if (sample.empty()) return 0;
  if (classifier != nullptr) {
    const std::vector<float> votes = classifier->classify(job, sample);
    const float inverted = std::accumulate(votes.begin(), votes.end(), 0.0F) / votes.size();
    if (recogniser == nullptr) return quarters + (inverted > 0.5F ? 2 : 0);
    if (quarters == 0 && inverted < 0.25F) return 0;
  }
  if (recogniser == nullptr) return 0;

  const auto evidence_for = [&](const std::vector<Box>& upright, int turn) {
    std::vector<Box> boxes;
    boxes.reserve(upright.size());
    for (const Box& box : upright) boxes.push_back(turned(middle_of(box, 8), turn));
    float sum = 0;
    for (const Line& line : recogniser->recognise(job, boxes, {}, unpadded)) sum += evidence(line);
    return sum;
  };
  const float forward = evidence_for(sample, 0);
  const float backward = evidence_for(sample, 2);
  if (quarters == 0) return is_clearly_better(backward, forward) ? 2 : 0;
  // Tall boxes may also be lone upright characters.
  if (!is_clearly_better(std::max(forward, backward), evidence_for(sample, 3))) return 0;
  // Or columns of digits, beside labels that read better.
  if (is_clearly_better(evidence_for(samples[0], 0), std::max(forward, backward))) return 0;
  return backward > forward ? 3 : 1;
}

void Orientation::turn_boxes(Job& job, std::vector<Line>& lines) const {
  if (classifier == nullptr) return;
  const std::vector<float> inverted = classifier->classify(job, boxes_of(lines));
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (inverted[index] >= classifier->threshold) lines[index].box = turned(lines[index].box, 2);
  }
}

void Orientation::reread_turned(Job& job, std::vector<Line>& lines, bool may_be_inverted) const {
  std::vector<std::size_t> owners;
  std::vector<Box> attempts;
  const auto attempt = [&](std::size_t index, int quarters) {
    owners.push_back(index);
    attempts.push_back(turned(lines[index].box, quarters));
  };

  std::vector<std::size_t> doubtful;
  std::vector<Box> doubtful_boxes;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const Line& line = lines[index];
    if (aspect_of(line.box) < 0.75F) {
      // On its side, 3 reads well as CC, and 8 as 00.
      if (is_lone(line) && line.score > poor_score && aspect_of(line.box) > 0.45F) continue;
      attempt(index, 1);
      attempt(index, 3);
    } else if (may_be_inverted && aspect_of(line.box) > 1.5F && line.score < sure_score) {
      if (classifier == nullptr || line.score < poor_score) {
        attempt(index, 2);
      } else {
        doubtful.push_back(index);
        doubtful_boxes.push_back(line.box);
      }
    }
  }
  if (classifier != nullptr) {
    const std::vector<float> inverted = classifier->classify(job, doubtful_boxes);
    for (std::size_t index = 0; index < doubtful.size(); ++index) {
      if (inverted[index] >= classifier->threshold) attempt(doubtful[index], 2);
    }
  }

  std::vector<Line> readings = recogniser->recognise(job, attempts, {}, unpadded);
  std::vector<bool> replaced(lines.size());
  for (std::size_t index = 0; index < readings.size(); ++index) {
    Line& line = lines[owners[index]];
    Line& reading = readings[index];
    const bool wins = replaced[owners[index]]
                          ? evidence(reading) > evidence(line)
                          : is_clearly_better(evidence(reading), evidence(line));
    // Any stroke is some character when it lies on its side.
    if (wins && !is_lone(reading) && reading.score > poor_score) {
      line = std::move(reading);
      replaced[owners[index]] = true;
    }
  }
}

bool Orientation::is_vertical_writing(Job& job, const std::vector<Line>& lines,
                                      int quarters) const {
  std::vector<const Word*> characters;
  std::size_t words = 0;
  for (const Line& line : lines) {
    if (quarters_of(line.box) != quarters || line.words.size() < 2) continue;
    words += line.words.size();
    for (const Word& word : line.words) {
      if (is_ideographic(decode_utf8(word.text)[0]) && is_convex(word.box))
        characters.push_back(&word);
    }
  }
  if (2 * characters.size() <= words) return false;
  // The models read such a column as it lies, but no character that lies on its other side.
  const std::size_t count = std::min<std::size_t>(characters.size(), 7);
  const auto sample = [&](std::size_t index) {
    return characters[index * characters.size() / count];
  };
  std::vector<Box> boxes(count);
  for (std::size_t index = 0; index < count; ++index) boxes[index] = turned(sample(index)->box, 3);
  const std::vector<Line> readings = recogniser->recognise(job, boxes, {}, unpadded);
  std::size_t agreed = 0;
  for (std::size_t index = 0; index < count; ++index) {
    agreed +=
        readings[index].text == sample(index)->text && readings[index].score > poor_score ? 1 : 0;
  }
  return 2 * agreed > count;
}

int prevailing_quarters(const std::vector<Line>& lines, int otherwise) {
  std::array<float, 4> lengths{};
  for (const Line& line : lines) lengths[quarters_of(line.box)] += aspect_of(line.box);
  const auto most = std::ranges::max_element(lengths);
  return *most > 1.5F * lengths[otherwise] ? static_cast<int>(most - lengths.begin()) : otherwise;
}

}  // namespace mortar::ocr
