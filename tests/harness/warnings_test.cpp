#include "harness/measure/warnings.hpp"

#include <cmath>

#include "tests/support/support.hpp"

namespace warpmark {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Warnings : public testing::Test {
 protected:
  Warnings() {
    card.total_bytes = std::size_t{80} << 30;
    card.free_bytes = std::size_t{79} << 30;
    card.driver = "580.1";
    card.power_limit_watts = 700;
  }

  [[nodiscard]] std::vector<std::string> found() const { return device_warnings(card, now); }

  DeviceInfo card;
  DeviceCondition now{.link = {16, 5}, .best_link = {16, 5}, .default_power_limit_watts = 700};
};

TEST_F(Warnings, AHealthyCardHasNoneEvenJustAfterARunOrWithUnknownFigures) {
  EXPECT_THAT(found(), IsEmpty());
  now.utilisation_percent = 100;
  now.link = {};
  card.power_limit_watts = 0;
  EXPECT_THAT(found(), IsEmpty());
}

TEST_F(Warnings, SharingIsNamed) {
  now.other_processes = 2;
  EXPECT_THAT(found(), ElementsAre(HasSubstr("held by 2 other processes, idle")));
  now.utilisation_percent = 85;
  EXPECT_THAT(found(), ElementsAre(HasSubstr("busy with another process (85% utilisation)")));
  // A process in another container shows only in the gaps that it leaves, and in the memory.
  now = {.is_contended = true};
  card.free_bytes /= 2;
  EXPECT_THAT(found(), ElementsAre("the GPU is busy with another process", HasSubstr("memory is in use")));
}

TEST_F(Warnings, APoorLinkIsNamed) {
  now.link = {4, 3};
  EXPECT_THAT(found(), ElementsAre(HasSubstr("x4 where x16"), HasSubstr("generation 3 under load where 5")));
}

TEST_F(Warnings, ThrottlingAndALowPowerLimitAreNamed) {
  card.power_limit_watts = 350;
  now.throttled_by = {"its power cap", "heat"};
  EXPECT_THAT(found(), ElementsAre(HasSubstr("by its power cap and heat"),
                                   HasSubstr("350 W, below its default of 700 W")));
}

TEST_F(Warnings, TheHostsAreNamed) {
  EXPECT_THAT(host_warnings({"Release", INFINITY, 16, 16}), IsEmpty());
  EXPECT_THAT(host_warnings({"RelWithDebInfo", 16, 16, 0}), IsEmpty());
  EXPECT_THAT(host_warnings({"Debug", INFINITY, 16, 0}), ElementsAre(HasSubstr("not an optimised build")));
  EXPECT_THAT(host_warnings({"Release", 2.5, 16, 0}), ElementsAre(HasSubstr("only 2.5 of the 16")));
  EXPECT_THAT(host_warnings({"Release", 2.5, 16, 3}),
              ElementsAre(HasSubstr("2.5 cores is below the 3 threads")));
  EXPECT_THAT(host_warnings({"Release", INFINITY, 16, 17}), ElementsAre(HasSubstr("must share 16 cores")));
}

}  // namespace
}  // namespace warpmark
