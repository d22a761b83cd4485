#include <hwy/targets.h>

#include <algorithm>
#include <map>
#include <random>
#include <sstream>
#include <utility>

#include <mortar/ocr/writer.hpp>

#include "ocr/argmax.hpp"
#include "ocr/geometry.hpp"
#include "ocr/spaces.hpp"
#include "ocr/unicode.hpp"
#include "ocr/words.hpp"
#include "support/errors.hpp"

namespace mortar::ocr {
namespace {

using Entries = std::vector<std::string>;

/// Each character is 12 columns of ink in 16. An underscore is a gap that the model passed over.
Line line_of(std::u32string_view picture, float space_threshold = 0.5F) {
  const int width = static_cast<int>(picture.size()) * 16;
  std::vector<float> pixels(3 * 24 * width, 1);
  std::vector<Glyph> glyphs;
  float space = 0;
  for (int index = 0; index < std::ssize(picture); ++index) {
    if (picture[index] == '_' || picture[index] == ' ') {
      space = picture[index] == ' ' ? 1 : 0.02F;
      continue;
    }
    glyphs.push_back({{picture[index]}, index * 16 + 8.0F, 1, std::exchange(space, 0)});
    for (int row = 0; row < 3 * 24; ++row) {
      if (row % 24 / 8 == 1) std::fill_n(&pixels[row * width + index * 16 + 2], 12, -1);
    }
  }
  const std::size_t stride = width;
  const Ink ink({pixels.data(), width, 24, stride, 24 * stride});
  return make_line(glyphs, ink, box_of({0, 0, 1.0F * width, 48}), space_threshold);
}

TEST(Argmax, FindsTheFirstLargestOnEveryInstructionSet) {
  std::mt19937 random(1);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int size = 1; size < 200; ++size) {
      std::vector<float> values(size);
      for (float& value : values) value = random() % 50 - 60.0F;
      ASSERT_EQ(argmax(values), std::ranges::max_element(values) - values.begin());
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Dictionary, LineEndsDoNotMatterAndBlankEntriesSurvive) {
  for (const char* text : {"a  \n \n\t\nb", "a\r\n \r\n\t\r\nb\r\n",
                           "\xEF\xBB\xBF"
                           "a\n \n\t\nb\n\n",
                           "a\r \r\t\rb\r   \r", "character_dict:\r- a\r- ' '\r- \"\\t\"\r- b",
                           "\xEF\xBB\xBF# saved on Windows\r\ncharacter_dict:\r\n- a \r\n- ' '\r\n"
                           "- \"\\t\"\r\n- b\r\n\r\n",
                           "character_dict:\n- a\n- ' '\n- \"\\t\"\n- b\n"}) {
    EXPECT_EQ(parse_dictionary(text), (Entries{"a", " ", "\t", "b"})) << text;
  }
}

TEST(Dictionary, MustFitTheModel) {
  EXPECT_EQ(Dictionary({"a", " "}, 3).space(), 2);
  EXPECT_TRUE(test::throws(ErrorCode::invalid_data, {"2 entries", "3 classes"},
                           [] { return Dictionary({"a", "b"}, 3); }));
  EXPECT_TRUE(test::throws(ErrorCode::invalid_data, {"entry 2", "UTF-8"},
                           [] { return Dictionary({"a", "\xB5"}, 4); }));
}

TEST(Ctc, RepeatsMergeUnlessABlankPartsThem) {
  const Dictionary dictionary({"O", "0"}, 4);
  const std::vector<float> steps{0, 1, 0, 0, 0, 1, 0, 0, 0.9F, 0, 0, 0.1F, 0.2F, 0.8F, 0, 0};
  const std::vector<Glyph> glyphs = decode_ctc(steps, dictionary, {}, 4, 8);
  ASSERT_EQ(glyphs.size(), 2);
  EXPECT_EQ(glyphs[0].x, 8);
  EXPECT_EQ(glyphs[1].space_before, 0.1F);
  EXPECT_EQ(decode_ctc(steps, dictionary, dictionary.classes_of("0"), 4, 8).at(1).text, U"0");
}

TEST(Words, AGapInTheInkIsASpaceExceptInChinese) {
  EXPECT_EQ(line_of(U"total_due").text, "total due");
  EXPECT_EQ(line_of(U"total_due", 1).text, "totaldue");
  EXPECT_EQ(line_of(U"今天_天气").text, "今天天气");
}

/// The model wavers between the character at `index` and its `twin`.
std::string settled(std::u32string_view text, std::size_t index, char32_t twin) {
  std::vector<Glyph> glyphs;
  for (const char32_t code : text) glyphs.push_back({{code}, 4.0F * glyphs.size(), 1});
  glyphs[index].twin = twin;
  std::vector<float> pixels(3 * 24 * 64);
  const Ink ink({pixels.data(), 64, 24, 64, pixels.size() / 3});
  return make_line(glyphs, ink, box_of({0, 0, 64, 48}), 1).text;
}

TEST(Words, NeighboursSettleOnlyWhatTheModelDoubts) {
  EXPECT_EQ(settled(U"L0T", 1, 'O'), "LOT");
  EXPECT_EQ(settled(U"2O15", 1, '0'), "2015");
  EXPECT_EQ(settled(U"L0T", 1, 0), "L0T");
  EXPECT_EQ(settled(U"A012", 1, 'O'), "A012");
}

TEST(Words, ACodeSettlesItsOwnTwins) {
  EXPECT_EQ(settled(U"/var/1og/app", 5, 'l'), "/var/log/app");
  EXPECT_EQ(settled(U"on/1st2", 3, 'l'), "on/1st2");
  EXPECT_EQ(settled(U"pkg_v0.zip", 5, 'o'), "pkg_v0.zip");
  EXPECT_EQ(settled(U"55a7f1ed2d9c", 5, 'l'), "55a7f1ed2d9c");
  EXPECT_EQ(settled(U"55a7fOed2d94", 5, '0'), "55a7f0ed2d94");
}

/// The text's spaces are those that the model read. Elsewhere it gives one this `probability`.
std::string spaced(std::string_view text, float probability, int usual_gap,
                   std::map<std::size_t, int> other_gaps = {}) {
  std::vector<Glyph> glyphs;
  std::vector<Gap> gaps;
  float x = 0;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (text[index] == ' ') continue;
    const int gap = other_gaps.try_emplace(glyphs.size(), usual_gap).first->second;
    if (index > 0) gaps.push_back({0, gap});
    x += 20 + gap;
    const float space = index > 0 && text[index - 1] == ' ' ? 1 : probability;
    glyphs.push_back({{static_cast<char32_t>(text[index])}, x, 1, space});
  }
  const std::vector<bool> spaces = find_spaces(glyphs, gaps, 48, 0.5F);
  std::string result;
  for (std::size_t index = 0; index < glyphs.size(); ++index) {
    if (index > 0 && spaces[index - 1]) result += ' ';
    result += static_cast<char>(glyphs[index].text[0]);
  }
  return result;
}

TEST(Spaces, EvenGapsAreAllSpacesOrNone) {
  EXPECT_EQ(spaced("M EMOR ANDUM", 0.4F, 20), "MEMORANDUM");
  EXPECT_EQ(spaced("BI GDAY", 0.3F, 20, {{3, 48}}), "BIG DAY");
  EXPECT_EQ(spaced("S M T W T F S", 0.4F, 20), "S M T W T F S");
  EXPECT_EQ(spaced("A BCD E", 0.01F, 20), "A B C D E");
  EXPECT_EQ(spaced("3 084", 0.01F, 20), "3 0 8 4");
  EXPECT_EQ(spaced("I am a", 0.01F, 20, {{2, 3}}), "I am a");
}

TEST(Spaces, ACodeNeedsMoreEvidence) {
  EXPECT_EQ(spaced("room12", 0.05F, 3, {{4, 13}}), "room 12");
  EXPECT_EQ(spaced("/var/room12", 0.05F, 3, {{9, 13}}), "/var/room12");
  EXPECT_EQ(spaced("order-4471", 0.1F, 6, {{6, 14}}), "order- 4471");
  EXPECT_EQ(spaced("ORDER-4471", 0.1F, 6, {{6, 14}}), "ORDER-4471");
  EXPECT_EQ(spaced("pkg_v5", 0.05F, 3, {{4, 28}}), "pkg_v5");
}

TEST(Words, WidePunctuationIsKeptOnlyInChinese) {
  EXPECT_EQ(line_of(U"Tax（6％）").text, "Tax(6%)");
  EXPECT_EQ(line_of(U"税（6％）").text, "税（6％）");
}

TEST(Words, RightToLeftTextIsReversedButNotItsNumbers) {
  const Line line = line_of(U"12.50 \u05D2\u05D1\u05D0");
  EXPECT_EQ(line.text, "\u05D0\u05D1\u05D2 12.50");
  EXPECT_GT(line.words[0].box[0].x, line.words[1].box[1].x);
  EXPECT_EQ(line_of(U"see \u05D1\u05D0 here").text, "see \u05D0\u05D1 here");
}

TEST(Words, RightToLeftTextKeepsItsBracketsAndTheOrderOfItsNumbers) {
  // As the Unicode algorithm shows each text, from left to right.
  EXPECT_EQ(line_of(U"(\u05D3\u05D2) \u05D1\u05D0").text, "\u05D0\u05D1 (\u05D2\u05D3)");
  EXPECT_EQ(line_of(U"34 12 \u05D1\u05D0").text, "\u05D0\u05D1 12 34");
  EXPECT_EQ(line_of(U"[15%] \u05D1\u05D0").text, "\u05D0\u05D1 [15%]");
  EXPECT_EQ(line_of(U"20-10 \u062F\u0628").text, "\u0628\u062F 10-20");
  EXPECT_EQ(line_of(U"\u05D3\u05D2 (a b) \u05D1\u05D0").text, "\u05D0\u05D1 (a b) \u05D2\u05D3");
}

TEST(Unicode, ClassesAreThoseOfTheStandard) {
  for (const char32_t code : std::u32string(U"\u1EC7\uA7B5\u3131\U00010400"))
    EXPECT_TRUE(is_letter(code));
  for (const char32_t code : std::u32string(U"\u00D7\u00F7\u0964\u060C"))
    EXPECT_FALSE(is_letter(code));
  EXPECT_TRUE(is_digit(U'\u0967') && is_digit(U'\u0E51'));
  EXPECT_TRUE(is_ideographic(U'\u3005') && is_ideographic(U'\u30FC'));
  EXPECT_TRUE(is_right_to_left(U'\U0001E900'));
}

TEST(Writer, AnyNameStaysValidJson) {
  std::ostringstream stream;
  Writer(stream, Format::jsonl).write_error("a\"\\\n\xFF", "bad");
  EXPECT_EQ(stream.str(), "{\"source\":\"a\\\"\\\\\\n\uFFFD\",\"error\":\"bad\"}\n");
}

}  // namespace
}  // namespace mortar::ocr
