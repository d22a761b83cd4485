#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "ocr/geometry.hpp"
#include "ocr/large_print.hpp"
#include "ocr/reading_order.hpp"
#include "ocr/text_map.hpp"

namespace mortar::ocr {
namespace {

constexpr const char* prose = "some words of running text";

/// Lines are added in their true order, which sorting must restore at any angle.
class Layout {
 public:
  Layout& add(float left, float right, float first_row, int rows, const char* text = prose) {
    for (int row = 0; row < rows; ++row) {
      const float top = (first_row + row) * 30;
      Line line{text, static_cast<float>(lines_.size()), box_of({left, top, right, top + 26})};
      line.words.resize(std::ranges::count(line.text, ' ') + 1);
      lines_.push_back(line);
    }
    return *this;
  }

  void check() const {
    std::mt19937 random(1);
    for (const int degrees : {0, 4, -9, 93, 180, 265}) {
      const float angle = degrees * 3.14159265F / 180;
      std::vector<Line> lines = lines_;
      for (Line& line : lines)
        line.box = box_of(bounds_of(line.box), {std::cos(angle), std::sin(angle)});
      std::ranges::shuffle(lines, random);
      sort_for_reading(lines, (degrees + 45) / 90, true);
      ASSERT_EQ(lines.size(), lines_.size());
      EXPECT_TRUE(std::ranges::is_sorted(lines, {}, &Line::score)) << degrees << " degrees";
    }
  }

 private:
  std::vector<Line> lines_;
};

TEST(ReadingOrder, AHeadingAcrossColumnsStartsNewOnes) {
  Layout layout;
  for (const float top : {0.0F, 8.0F}) {
    layout.add(200, 700, top, 1).add(0, 400, top + 2, 5).add(430, 830, top + 2, 5);
  }
  layout.check();
}

TEST(ReadingOrder, ColumnsMayDifferInLengthAndBaseline) {
  Layout().add(0, 300, 0, 9).add(330, 630, 0.5F, 8).add(660, 960, 0, 3).check();
}

TEST(ReadingOrder, HeadersAndFootersStayOutsideColumns) {
  Layout layout;
  layout.add(0, 200, 0, 1).add(780, 830, 0, 1, "17");
  layout.add(0, 400, 3, 8).add(430, 830, 3, 8).add(0, 300, 13, 1).check();
}

TEST(ReadingOrder, ColumnsFlowAroundACaption) {
  Layout layout;
  layout.add(0, 400, 0, 3).add(0, 280, 3, 4).add(0, 400, 7, 3);
  layout.add(430, 830, 0, 3).add(550, 830, 3, 4).add(430, 830, 7, 3);
  layout.add(330, 500, 4, 2, "A caption").check();
}

TEST(ReadingOrder, ATableWithWordyCellsIsReadByRow) {
  Layout layout;
  for (int row = 0; row < 8; ++row) {
    layout.add(0, 300, row, 1).add(330, 630, row, 1).add(700, 760, row, 1, "9.50");
  }
  layout.check();
}

TEST(ReadingOrder, AFormIsReadByRow) {
  Layout layout;
  for (int row = 0; row < 6; ++row) {
    layout.add(0, 300, row, 1, "Name of the applicant:").add(330, 630, row, 1);
  }
  layout.check();
}

TEST(ReadingOrder, ATableBelowColumnsIsReadByRow) {
  Layout layout;
  layout.add(0, 400, 0, 5).add(430, 830, 0, 5);
  for (int row = 7; row < 11; ++row) layout.add(0, 300, row, 1).add(700, 760, row, 1, "9.50");
  layout.check();
}

TEST(ReadingOrder, ArabicStartsOnTheRight) {
  const char* arabic = "هذه كلمات من نص طويل";
  Layout().add(430, 830, 0, 4, arabic).add(0, 400, 0, 4, arabic).check();
}

TEST(TextMap, ASlantedRegionGetsASlantedBoxThatGrows) {
  TextMap map{200, 100, std::vector<std::uint8_t>(20'000)};
  for (int x = 20; x < 180; ++x) {
    for (int y = 0; y < 10; ++y) map.levels[(20 + x / 5 + y) * 200 + x] = 255;
  }
  map.levels[90 * 200 + 5] = 255;
  const std::vector<Line> lines = find_lines(map, {.dilate = false});
  ASSERT_EQ(lines.size(), 1);
  const Point direction = direction_of(lines[0].box);
  EXPECT_NEAR(direction.y / direction.x, 0.2, 0.01);
  EXPECT_NEAR(height_of(lines[0].box), 22, 1);
  EXPECT_FLOAT_EQ(lines[0].score, 1);
}

std::vector<Line> lines_at(const std::vector<Bounds>& places, const char* text) {
  std::vector<Line> lines;
  lines.reserve(places.size());
  for (const Bounds& place : places) lines.push_back({text, 1, box_of(place)});
  return lines;
}

TEST(LargePrint, ReplacesItsSlicesButNotTheSmallPrintInItsMargin) {
  std::vector<Line> lines = lines_at(
      {{20, 100, 840, 350}, {710, 95, 1100, 350}, {-80, 210, 920, 640}, {50, 330, 620, 400}},
      "slice");
  lines.push_back({"small", 1, box_of({80, 405, 400, 425})});
  keep_large_print(lines_at({{20, 90, 1110, 430}}, "whole"), 1, lines);
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].text + ' ' + lines[1].text, "small whole");
}

TEST(LargePrint, IsNotAParagraphSeenFromAfar) {
  std::vector<Line> lines = lines_at({{0, 0, 600, 45}, {0, 40, 600, 85}}, "row");
  keep_large_print(lines_at({{0, 0, 600, 85}}, "blur"), 1, lines);
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].text + ' ' + lines[1].text, "row row");
}

TEST(TextMap, ABoxWithinAnotherIsJoinedToIt) {
  std::vector<Line> lines = lines_at({{603, 34, 625, 61}, {608, 40, 621, 57}}, "");
  join_touching(lines);
  EXPECT_EQ(lines.size(), 1);
}

}  // namespace
}  // namespace mortar::ocr
