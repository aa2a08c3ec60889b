#include "datasets/npy.hpp"

#include <cmath>

#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

datasets::NpyFile array_of(std::string_view type, std::string_view shape, std::string_view data,
                           bool fortran_order = false) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type,
                                         fortran_order ? "True" : "False", shape);
  return datasets::NpyFile(write_file(
      "array.npy",
      fmt::format("\x93NUMPY\x01{0}{1}{0}{2}{3}", '\0', static_cast<char>(header.size()), header, data)));
}

template <class T>
std::vector<T> values_of(const datasets::NpyFile& file) {
  std::vector<T> values(file.size());
  file.read<T>(values);
  return values;
}

TEST(Npy, ConvertsTypesAndByteOrders) {
  EXPECT_THAT(values_of<double>(array_of(">i2", "2,", "\x01\x02\xff\xfe")), ElementsAre(258, -2));
  EXPECT_THAT(values_of<double>(array_of("<u2", "2,", "\x01\x02\xff\xfe")), ElementsAre(513, 65279));
  EXPECT_THAT(values_of<float>(array_of(">f2", "3,", "\xbe\x00\x00\x01\x7c\x00"s)),
              ElementsAre(-1.5, 0x1p-24, INFINITY));
  EXPECT_THAT(values_of<std::uint8_t>(array_of(">f4", "1,", "\x43\x7f\x00\x00"s)), ElementsAre(255));
  EXPECT_THAT(values_of<std::int32_t>(array_of("|b1", "2,", "\x01\x00"s)), ElementsAre(1, 0));
}

TEST(Npy, TurnsFortranOrderOver) {
  const datasets::NpyFile file = array_of("|u1", "2, 3, 2", "agciekbhdjfl", true);
  std::vector<std::uint8_t> values = values_of<std::uint8_t>(file);
  EXPECT_EQ(datasets::as_text(std::span(values)), "abcdefghijkl");
  file.read(std::span(values).first(6), 1);
  EXPECT_EQ(datasets::as_text(std::span(values)), "ghijklghijkl");
}

TEST(Npy, ReadsWhatItWrites) {
  const std::vector<double> values{1, -2.5, 3, 4, 5, 6};
  const std::string header = datasets::npy_header<double>({2, 3});
  EXPECT_EQ(header.size() % 64, 0);
  EXPECT_EQ(header.size(), datasets::npy_header<double>({~0UL, ~0UL}).size());
  const datasets::NpyFile file(write_file("own", header + std::string(datasets::as_text(std::span(values)))));
  EXPECT_THAT(file.shape(), ElementsAre(2, 3));
  EXPECT_EQ(values_of<double>(file), values);
}

TEST(Npy, NamesTheCause) {
  EXPECT_THAT(refusal([] { array_of("<f8", "2, 2", "12345678"); }),
              HasSubstr("array.npy: the file is truncated"));
  EXPECT_THAT(refusal([] { array_of("|u1", "4294967296, 4294967296", "1"); }), HasSubstr("truncated"));
  EXPECT_THAT(refusal([] { array_of("|u1", "3, 0", ""); }), HasSubstr("empty"));
  EXPECT_THAT(refusal([] { array_of("|u1", "x", "1"); }), HasSubstr("damaged"));
  EXPECT_THAT(refusal([] { array_of("|O", "1,", "12345678"); }), HasSubstr("'|O'"));
  EXPECT_THAT(refusal([] { array_of("<c16", "1,", "1234567812345678"); }), HasSubstr("'<c16'"));
  EXPECT_THAT(refusal([] { datasets::NpyFile(write_file("a.npy", "1,2,3,4,5,6,7\n")); }),
              HasSubstr("not a NumPy"));
  EXPECT_THAT(refusal([] { values_of<std::uint8_t>(array_of("|i1", "2, 2", "\x01\x02\xff\x04")); }),
              HasSubstr("element [1, 0] must be a whole number from 0 to 255"));
  EXPECT_THAT(
      refusal([] { array_of(">f2", "2, 2", "\x00\x00\x7e\x00\x00\x00\x00\x00"s, true).require_finite(); }),
      HasSubstr("element [1, 0] should be a finite number"));
}

}  // namespace
}  // namespace warpmark::test
