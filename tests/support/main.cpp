#include <unistd.h>

#include <fstream>

#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

std::filesystem::path scratch_folder() {
  return std::filesystem::temp_directory_path() / fmt::format("warpmark-tests-{}", getpid());
}

/// The brief output gives the reason for a skip, but not the test's name.
class SkipPrinter : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Skipped()) fmt::print("SKIPPED {}.{}\n", test.test_suite_name(), test.name());
  }
};

}  // namespace

std::filesystem::path write_file(const std::string& name, std::string_view content) {
  std::filesystem::path path = scratch_folder() / name;
  create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

}  // namespace warpmark::test

int main(int count, char** words) {
  testing::InitGoogleMock(&count, words);
  testing::UnitTest::GetInstance()->listeners().Append(new warpmark::test::SkipPrinter);
  const int status = RUN_ALL_TESTS();
  std::filesystem::remove_all(warpmark::test::scratch_folder());
  return status;
}
