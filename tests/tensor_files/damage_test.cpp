#include <random>

#include <mortar/tensor_io.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace mortar::test {
namespace {

using namespace std::string_literals;

std::span<const std::byte> bytes_of(const std::string& text) { return as_bytes(std::span(text)); }

std::string npy(const std::string& type, const std::string& shape, const std::string& data) {
  const std::string header =
      "{'descr': '" + type + "', 'fortran_order': True, 'shape': (" + shape + "), }\n";
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

/// An int32[2] tensor in a sequence, inside a second sequence.
const std::string nested_sequence = "\x2a\x0a\x1a\x08\x08\x02\x10\x06\x2a\x02\x07\x09";

TEST(Npy, NamesTheDamage) {
  const auto gives = [](ErrorCode code, std::string_view cause, const std::string& file) {
    return throws(code, {cause}, [&] { parse_npy(bytes_of(file)); });
  };
  EXPECT_TRUE(gives(ErrorCode::invalid_data, "is empty", ""));
  EXPECT_TRUE(gives(ErrorCode::invalid_data, "not a .npy file", "1,2,3"));
  EXPECT_TRUE(gives(ErrorCode::invalid_data, "1 bytes after", npy("|u1", "2,", "abc")));
  EXPECT_TRUE(gives(ErrorCode::invalid_data, "damaged header", npy("|u1", "-1,", "")));
  EXPECT_TRUE(gives(ErrorCode::invalid_data, "not Unicode", npy("<U1", "", "\xff\xff\xff\xff")));
  EXPECT_TRUE(gives(ErrorCode::invalid_data, "truncated", npy("<f4", "1099511627776,", "")));
  EXPECT_TRUE(gives(ErrorCode::invalid_data, "truncated", npy("<U1073741824", "4294967296,", "")));
  EXPECT_TRUE(gives(ErrorCode::limit_exceeded, "overflows", npy("<f4", std::string(20, '9'), "")));
  EXPECT_TRUE(
      gives(ErrorCode::limit_exceeded, "overflows", npy("<f4", "4294967296, 4294967296", "")));
  const std::string whole = npy("<i2", "2L, 1L", "abcd");
  EXPECT_EQ(describe(parse_npy(bytes_of(whole))), "int16[2,1]");
  for (std::size_t size = 1; size < whole.size(); ++size) {
    EXPECT_TRUE(gives(ErrorCode::invalid_data, "truncated", whole.substr(0, size))) << size;
  }
}

TEST(Npy, AnyStringsComeBackAsTheyWent) {
  const TemporaryFolder folder;
  const std::string pieces[] = {"a",    "\0b"s, "é",        "漢",           "🙂",
                                "\x80", "\xc3", "\xc0\xaf", "\xed\xa0\x80", "\xff"};
  std::mt19937 random(7);
  for (int round = 0; round < 200; ++round) {
    Tensor<std::string> tensor({2});
    for (std::string& text : tensor.data()) {
      while (random() % 3 != 0) text += pieces[random() % std::size(pieces)];
    }
    save_npy(folder.path() / "t.npy", tensor);
    const auto loaded = load_npy(folder.path() / "t.npy").as<std::string>();
    EXPECT_EQ(loaded(0), tensor(0));
    EXPECT_EQ(loaded(1), tensor(1));
  }
  EXPECT_TRUE(throws(ErrorCode::unsupported, {"NUL"}, [&] {
    save_npy(folder.path() / "t.npy", Tensor<std::string>::scalar("a\0"s));
  }));
}

TEST(Pb, ReadsUnpackedNumbers) {
  EXPECT_EQ(parse_pb(bytes_of("\x10\x01\x25\0\0\0\x3f"s)).as<float>()(), 0.5F);
  EXPECT_EQ(parse_pb(bytes_of("\x08\x02\x10\x07\x38\x03\x38\x04")).as<std::int64_t>()(1), 4);
}

TEST(TensorFiles, RandomDamageGivesAValueOrAnError) {
  std::mt19937 random(3);
  const auto count_rejected = [&](const std::string& whole, const auto& parse) {
    parse(bytes_of(whole));
    int rejected = 0;
    for (int round = 0; round < 2000; ++round) {
      std::string file = whole;
      file[random() % file.size()] = static_cast<char>(random());
      try {
        parse(bytes_of(file));
      } catch (const Error&) {
        ++rejected;
      }
    }
    return rejected;
  };
  EXPECT_GT(count_rejected(npy(">c8", "2, 1", "0123456789abcdef"), parse_npy), 1000);
  EXPECT_GT(count_rejected(npy("<U1", "2,", "a\0\0\0b\0\0\0"s), parse_npy), 1000);
  EXPECT_GT(
      count_rejected(nested_sequence, [](auto bytes) { parse_pb(bytes, ProtoMessage::sequence); }),
      1000);
}

}  // namespace
}  // namespace mortar::test
