#include <gtest/gtest.h>

#include <sstream>

#include <mortar/ocr/writer.hpp>

#include "ocr/tsv.hpp"

namespace mortar::ocr {
namespace {

TEST(Tsv, WhatASpreadsheetWouldRunStaysText) {
  for (const std::string text : {"=SUM(A1:A9)", "+A1", "-2+3", "@cmd", "=1", "--1", "-1e", " =1",
                                 "\uFF1D1+1", "-1,A1", "'tis", "'=1"}) {
    EXPECT_EQ(tsv_field(text), "'" + text);
  }
  EXPECT_EQ(tsv_field("\t=\"a\""), "\"'\t=\"\"a\"\"\"");
}

TEST(Tsv, NumbersAndPlainTextAreUnchanged) {
  for (const char* text :
       {"", "-", "12", "-12", "+3.5", "-.5", "-1,234.50", "-1e-3", "-5%", "a=b"}) {
    EXPECT_EQ(tsv_field(text), text);
  }
}

TEST(Tsv, BothTheNameAndTheTextAreGuardedButJsonIsExact) {
  const auto written = [](Format format) {
    std::ostringstream stream;
    Writer(stream, format)
        .write({.lines = {{.text = "=A1", .words = {{.text = "=A1"}}}}}, "@a.png");
    return stream.str();
  };
  EXPECT_TRUE(written(Format::tsv).ends_with("\n'@a.png\t1\t1\t1\t0\t0\t0\t0\t0.0000\t'=A1\n"));
  EXPECT_EQ(written(Format::jsonl).find('\''), std::string::npos);
}

}  // namespace
}  // namespace mortar::ocr
