#include "harness/measure/host.hpp"

#include <cmath>

#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

TEST(Cgroups, TakesTheTightestLimitOnTheWayToTheRoot) {
  const std::filesystem::path membership = write_file("v2/self", "0::/job/step\n");
  write_file("v2/job/cpu.max", "250000 100000\n");
  write_file("v2/job/step/cpu.max", "max 100000\n");
  write_file("v2/job/memory.max", "max\n");
  write_file("v2/job/step/memory.max", "1000\n");
  write_file("v2/job/step/memory.stat", "anon_thp 7\nanon 100\nfile 700\nshmem 50\n");
  const Cgroups groups(membership, membership.parent_path());
  EXPECT_EQ(groups.cpu_quota(), 2.5);
  EXPECT_EQ(groups.memory_room(), 850);
}

TEST(Cgroups, ReadsVersionOne) {
  const std::filesystem::path membership =
      write_file("v1/self", "5:cpuset:/\n4:memory:/job\n2:cpu,cpuacct:/job\n");
  write_file("v1/cpu/cpu.cfs_quota_us", "-1\n");
  write_file("v1/cpu/job/cpu.cfs_quota_us", "400000\n");
  write_file("v1/cpu/job/cpu.cfs_period_us", "100000\n");
  const Cgroups groups(membership, membership.parent_path());
  EXPECT_EQ(groups.cpu_quota(), 4);
  EXPECT_TRUE(std::isinf(groups.memory_room()));
}

}  // namespace
}  // namespace warpmark::test
