#include "datasets/graph.hpp"

#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// The arcs as `from>to:weight`, by the file's ids.
std::string arcs_of(std::string_view content, const std::string& name = "graph.txt",
                    bool undirected = false) {
  const datasets::Graph graph = datasets::read_graph(write_file(name, content), undirected);
  std::string text;
  for (const datasets::Arc& arc : graph.arcs) {
    text += fmt::format("{}>{}:{} ", graph.ids[arc.from], graph.ids[arc.to], arc.weight);
  }
  return text;
}

TEST(GraphReader, ReadsOneGraphHoweverItIsSaved) {
  for (const char* content : {
           "1 2 1.5\n2 3 4\n",
           "1 2 1.5\n2 3 4",
           "\uFEFF1\t2\t1.5\r\n\r\n2\t3\t4\r\n",
           "1 2 1.5\r2 3 4\r",
           "1,2,1.5\n,,\n2, 3, 4,\n",
           "1;2;1,5\n2;3;4\n",
           "1|2|+15e-1\n2.0|3.0|4\n",
           "\"1\",\"2\",\"1,5\"\n\"2\",\"3\",\"4\"\n",
           "Roads from north to south\n\nSource,Target,Weight\n1,2,1.5\n2,3,4\n",
           "weight;TO;FROM\n1.5;2;1\n4;3;2\n",
           "# ToNodeId\tFromNodeId\tWeight\n2\t1\t1.5\n3\t2\t4\n",
           "id,source,target,weight\n0,1,2,1.5\n1,2,3,4\n",
           "c two arcs\np sp 3 2\na 1 2 1.5\nc between\na 2 3 4\n",
           "A title\nP;SP;3;2\nA;1;2;1,5\nA;2;3;4\n",
           "%%MatrixMarket matrix coordinate real general\n%\n3 3 2\n1 2 1.5\n2 3 4\n",
           "%matrixmarket MATRIX Coordinate double General\r\n\r\n3 3 2\r\n1 2 .15E1\r\n2 3 4\r\n",
       }) {
    EXPECT_EQ(arcs_of(content), "1>2:1.5 2>3:4 ") << content;
  }
}

TEST(GraphReader, MirrorsWhereTheFileOrTheUserSaysSo) {
  EXPECT_EQ(arcs_of("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n"),
            "1>1:1 2>1:1 1>2:1 ");
  EXPECT_EQ(arcs_of("# Undirected graph: x.txt\n5\t9\n"), "5>9:1 9>5:1 ");
  EXPECT_EQ(arcs_of("# Directed graph (each unordered pair of nodes is saved once)\n5\t9\n"), "5>9:1 ");
  EXPECT_EQ(arcs_of("5 9\n", "graph.el", true), "5>9:1 9>5:1 ");
}

TEST(GraphReader, KeepsSparseIdsWithoutSpendingMemoryOnTheGaps) {
  EXPECT_THAT(datasets::read_graph(write_file("gaps.el", "9000000000000000001 -4\n7 -4\n"), false).ids,
              testing::ElementsAre(-4, 7, 9000000000000000001));
}

TEST(GraphReader, KeepsOrderAndLineNumbersAcrossParallelPieces) {
  constexpr int kArcs = 100'000;
  for (const char* line_end : {"\n", "\r\n", "\r"}) {
    std::string text;
    for (int i = 0; i < kArcs; ++i) text += fmt::format("{} {} {}{}", i, i + 1, i, line_end);
    const auto graph = datasets::read_graph(write_file("long.wel", text + "5000000000 0 7"), false);
    ASSERT_EQ(graph.arcs.size(), kArcs + 1);
    EXPECT_EQ(graph.ids[graph.arcs.back().from], 5'000'000'000);
    EXPECT_TRUE(std::all_of(graph.arcs.begin(), graph.arcs.end() - 1, [&](const datasets::Arc& arc) {
      return arc.from == &arc - graph.arcs.data() && arc.to == arc.from + 1 && arc.weight == arc.from;
    }));
    const std::string damaged = fmt::format("{0}1 2 x{1}{0}1 2 y", text, line_end);
    EXPECT_THAT(refusal([&] { arcs_of(damaged); }), HasSubstr("line 100001: "));
  }
}

TEST(GraphReader, NamesTheFileThePlaceAndTheCause) {
  const std::string market = "%%MatrixMarket matrix ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {"# only a comment\n", "no arcs"},
      {"alice bob\nbob carol\n", "no arcs"},
      {std::string("1\0 \0002\0", 6), "UTF-8"},
      {"1 2 3\n2 3 -1\n", "line 2: negative weight -1"},
      {"1 2 nan\n", "line 1: the weight should be a finite number"},
      {"x 2 3\n2 3 1\n", "line 1: a vertex id should be a whole number"},
      {"1 2 3\n2 3\n", "line 2: \"2 3\" has 2 fields where 3 are expected"},
      {"1,2,3\n2,,3\n", "line 2"},
      {"1;2;1,234\n", "line 1: the comma in \"1,234\" could mark decimals or thousands"},
      {"1 2 9007199254740993\n", "too large"},
      {"source,target,weight\n1,2,\n", "line 2: this row has 2 fields, but its header has 3"},
      {",source,target\n0,1,2\n", "header has 2"},
      {"# Nodes: 3 Edges: 3\n1 2\n", "truncated: it ends after 1 of the 3"},
      {"p sp 3 2\na 1 2 1\n", "truncated: it ends after 1 of the 2"},
      {"p sp 3 1\na 1 2 1\na 2 3 1\n", "line 1: the file has 2 arcs, more than it declares"},
      {"p sp 3 1\na 1 4 1\n", "line 2: vertex 4 is outside 1 to 3"},
      {"p tw 3 1\n1 2\n", "only DIMACS shortest-path files"},
      {"a 1 2 3\n", "before the `p sp` line"},
      {"p sp 4000000000 1\n", "4000000000 vertices"},
      {market + "array real general\n", "`array`"},
      {market + "coordinate complex general\n", "`complex`"},
      {market + "coordinate real skew-symmetric\n", "`skew-symmetric`"},
      {market + "coordinate real general\n2 3 0\n", "2 x 3"},
      {market + "coordinate real general\n%\n", "truncated"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { arcs_of(each.first); }),
                AllOf(HasSubstr("graph.txt: "), HasSubstr(each.second)));
  }
  EXPECT_THAT(refusal([] { arcs_of("3 3 1\n1 2 5\n", "bare.mtx"); }),
              HasSubstr("`%%MatrixMarket` line is missing"));
}

}  // namespace
}  // namespace warpmark::test
