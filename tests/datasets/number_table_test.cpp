#include "datasets/number_table.hpp"

#include <fmt/ranges.h>

#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// The names, and then the cells row by row.
std::string table_of(std::string_view content, const std::string& name = "table.csv") {
  const datasets::NumberTable table(write_file(name, content));
  std::vector<double> cells(table.rows() * table.columns());
  table.copy_to(cells);
  return fmt::format("{}: {}", fmt::join(table.names(), "|"), fmt::join(cells, " "));
}

TEST(NumberTable, ReadsOneTableHoweverItIsSaved) {
  for (const char* content : {
           "x one,y\n1.5,2\n-3,4\n",
           "\uFEFFx one;y\r\n1,5;2\r\n\r\n;\r\n-3;4",
           "x one\ty\r1.5\t2\r-3\t+4\r",
           "\"x one\" y\n 1,5   2\n-3 4\n",
           "x one | y\n1.5 | 2\n-3 | 4e0\n",
           "Trial 7, second day\nsep=,\n\nx one,y,\n1.5,2,\n,,\n-3,4,\n",
           "Trial 7;\n\"x one\";\"y\"\n\"1,5\";\"2\"\n\"-3\";\"4\"\n",
           "\"x one\",y\n\"1,5\",2\n-3,4\n",
           "# made today\n# x one,y\n1.5,2\n# between\n-3,4\n",
           ",x one,y\n0,1.5,2\n1,-3,4\n",
           "\"\",\"x one\",\"y\"\n\"first\",1.5,2\n\"second\",-3,4\n",
           "\"x one\" \"y\"\n\"1\" 1.5 2\n\"2\" -3 4\n",
       }) {
    EXPECT_EQ(table_of(content), "x one|y: 1.5 2 -3 4") << content;
  }
}

TEST(NumberTable, NumbersColumnsThatHaveNoNames) {
  for (const char* content :
       {"1.5,2\n-3,4\n", "A long title\n1,5;2\n-3;4\n", "1.5 2\n-3 4\n", "1.5, 2\n-3, 4\n"}) {
    EXPECT_EQ(table_of(content), "column 1|column 2: 1.5 2 -3 4") << content;
  }
  EXPECT_EQ(table_of("aif\n1\n2.5\n"), "aif: 1 2.5");
  EXPECT_EQ(table_of("0,1,2\n0.5,1.5,2.5\n"), "0|1|2: 0.5 1.5 2.5");
  EXPECT_EQ(table_of("0,1\n0.5,1.5\n"), "column 1|column 2: 0 1 0.5 1.5");
}

TEST(NumberTable, SkipsTheDescriptionOfANistFile) {
  const std::string content =
      "NIST/ITL StRD\r\nData:  1 Response (y)\r\n 5 6\r\nData:  y  x\r\n 1 2\r\n 3 4\r\n";
  EXPECT_EQ(table_of(content), "y|x: 1 2 3 4");
  EXPECT_EQ(datasets::NumberTable(write_file("nist.dat", content)).response_column(), 0);
}

TEST(NumberTable, NamesTheFileThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"x,y\n", "no rows of numbers"},
      {"x,y\n1,2\n,4\n", "line 3: column 1 (\"x\") is empty"},
      {"x,y\n1,\n3,4\n", "line 2: column 2 (\"y\") is empty"},
      {"x,y,z\n1,2,\n3,4,\n", "line 2: column 3 (\"z\") is empty"},
      {"x\ty\tz\n1\t\t3\n4\t5\t6\n", "line 2: column 2 (\"y\") is empty"},
      {"1,\n3,4\n", "line 1: column 2 is empty"},
      {"x,y\n1,NaN\n", R"(line 2: column 2 ("y") should be a finite number, not "NaN")"},
      {"x,y\nNA,NA\n1,2\n", "line 2: column 1"},
      {"x,y\n1,2\n#DIV/0!,4\n", "line 3: column 1"},
      {"name,town,y\nann,oslo,2\nbo,rome,3\n",
       R"(line 2: column 1 ("name") should be a finite number, not "ann")"},
      {"x,y\n1,2\n3,4,5\n", "line 3"},
      {"x,y\n1,2\nx,y\n3,4\n", "line 3"},
      {"x;y\n1,234;2\n", "line 2: the comma in \"1,234\" could mark decimals or thousands"},
      {"x;y\n1,5;2\n-1.234;3\n", "line 3: the point in \"-1.234\" could mark decimals or thousands"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { table_of(each.first); }),
                AllOf(HasSubstr("table.csv: "), HasSubstr(each.second)))
        << each.first;
  }
}

}  // namespace
}  // namespace warpmark::test
