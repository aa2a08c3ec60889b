#include "kernels/snn/neuron.hpp"
#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

using testing::HasSubstr;

constexpr std::array kModels{"model=izhikevich", "model=wilson", "model=morris-lecar",
                             "model=hodgkin-huxley"};

template <snn::Model kModel>
using Exact = snn::NeuronOf<double, kModel>;

template <snn::Model kModel>
Exact<kModel> after_100_steps(double current, double dt) {
  Exact<kModel> neuron;
  for (int step = 0; step < 100; ++step) neuron.advance(current, typename Exact<kModel>::Step(dt));
  return neuron;
}

// The values are from a separate float64 program of the textbook equations, which Brian2 confirmed.
TEST(Snn, StatesMatchOutsideValues) {
  const auto izhikevich = after_100_steps<snn::Model::izhikevich>(10, 0.1);
  EXPECT_NEAR(izhikevich.state[0] - 62.5, -64.244532043, 1e-8);
  EXPECT_NEAR(izhikevich.state[1] - 12.5, -6.545639132, 1e-8);

  const auto wilson = after_100_steps<snn::Model::wilson>(1, 0.01);
  EXPECT_NEAR(wilson.state[0] - 0.725, -0.353966615, 1e-8);
  EXPECT_NEAR(wilson.state[1] + 0.2395, 0.249819279, 1e-8);
  EXPECT_NEAR(wilson.state[2] * 8, 0.019815931, 1e-8);
  EXPECT_NEAR(wilson.state[3] * 24, 0.015218655, 1e-8);

  const auto morris_lecar = after_100_steps<snn::Model::morris_lecar>(100, 0.05);
  EXPECT_NEAR(morris_lecar.state[0], -40.90446034, 1e-7);
  EXPECT_NEAR(morris_lecar.state[1], 0.01911744280, 1e-10);

  const auto hodgkin_huxley = after_100_steps<snn::Model::hodgkin_huxley>(10, 0.01);
  EXPECT_NEAR(hodgkin_huxley.state[0], 9.013567196, 1e-8);
  EXPECT_NEAR(hodgkin_huxley.state[1], 0.108688674, 1e-8);
  EXPECT_NEAR(hodgkin_huxley.state[2], 0.575874646, 1e-8);
  EXPECT_NEAR(hodgkin_huxley.state[3], 0.330582227, 1e-8);
}

TEST(Snn, HodgkinHuxleyRatesAreSmoothWhereTheyAreZeroOverZero) {
  using Neuron = Exact<snn::Model::hodgkin_huxley>;
  const auto stepped_from = [](double v) {
    Neuron neuron;
    neuron.state[0] = v;
    neuron.advance(0, Neuron::Step(0.01));
    return neuron;
  };
  for (const double v : {10.0, 25.0}) {
    EXPECT_NEAR(stepped_from(v).state[1],
                (stepped_from(v - 1e-3).state[1] + stepped_from(v + 1e-3).state[1]) / 2, 1e-10);
    EXPECT_NEAR(stepped_from(v).state[3],
                (stepped_from(v - 1e-3).state[3] + stepped_from(v + 1e-3).state[3]) / 2, 1e-10);
  }
}

/// Whether the swing that follows a step up to `current` lasts. The neuron is first led gently to its
/// equilibrium at `resting_current`, since it could also spike there.
template <class Neuron>
bool leaves_equilibrium(double resting_current, double current, double dt) {
  Neuron neuron;
  const typename Neuron::Step step(dt);
  const auto swing_in = [&](double milliseconds, double at) {
    double low = neuron.v();
    double high = neuron.v();
    for (int i = 0; i < milliseconds / dt; ++i) {
      const double v = neuron.advance(at, step);
      low = std::min(low, v);
      high = std::max(high, v);
    }
    return high - low;
  };
  for (int part = 1; part <= 100; ++part) swing_in(30, resting_current * part / 100);
  swing_in(1000, resting_current);
  const double early = swing_in(1000, current);
  swing_in(1000, current);
  return swing_in(1000, current) > early / 2;
}

// The published Hopf points are 93.858 and 9.78.
TEST(Snn, EquilibriaLoseStabilityAtThePublishedCurrents) {
  EXPECT_FALSE(leaves_equilibrium<Exact<snn::Model::morris_lecar>>(93.5, 93.6, 0.05));
  EXPECT_TRUE(leaves_equilibrium<Exact<snn::Model::morris_lecar>>(93.5, 94.0, 0.05));
  EXPECT_FALSE(leaves_equilibrium<Exact<snn::Model::hodgkin_huxley>>(9.5, 9.6, 0.01));
  EXPECT_TRUE(leaves_equilibrium<Exact<snn::Model::hodgkin_huxley>>(9.5, 9.9, 0.01));
}

TEST_P(Agreement, SnnAtOddSizes) {
  for (const char* model : kModels) {
    expect_agreement({"snn", {model, "neurons=1", "steps=1", "classes=1"}});
    expect_agreement({"snn", {model, "neurons=1025", "steps=301", "classes=64", "seed=3"}});
  }
  expect_agreement({"snn", {"neurons=33", "steps=1061", "classes=7", "seed=2"}});
  expect_agreement({"snn", {"neurons=20011", "steps=95"}});
  expect_agreement({"snn", {"neurons=3100", "steps=290", "classes=101", "dt=0.5", "charge=200"}});
}

/// Runs one variant once, where every variant under every transfer would take too long.
void expect_tuned_agreement(const Instance& instance, Side side) {
  const auto executor = side == Side::gpu ? make_compute_executor(instance.problem->layout, instance.given)
                                          : make_host_executor(instance.problem->layout, instance.given);
  EXPECT_EQ(instance.fault_of(instance.variant(side == Side::gpu ? "cuda" : "cpu"), *executor), "")
      << instance.name;
}

// Over a million neurons take the GPU's large tiles.
TEST_P(Agreement, SnnOnManyNeurons) {
  expect_tuned_agreement({"snn", {"neurons=1200007", "steps=270", "classes=50"}}, GetParam());
  for (const char* model : std::span(kModels).subspan(1)) {
    expect_tuned_agreement({"snn", {model, "neurons=1200007", "steps=190", "classes=16"}}, GetParam());
  }
}

/// One neuron's spikes drive level 2 so hard that it amplifies any difference in rounding.
TEST_P(Agreement, SnnWithOneNeuronForManySteps) {
  for (const char* model : kModels) {
    expect_tuned_agreement({"snn", {model, "neurons=1"}}, GetParam());
  }
  expect_agreement({"snn", {"neurons=1"}});
}

TEST_P(Agreement, SnnTinyNetworks) {
  expect_tuned_agreement({"snn", {"neurons=70", "steps=290"}}, GetParam());
  expect_tuned_agreement({"snn", {"model=wilson", "neurons=40", "steps=290", "classes=50"}}, GetParam());
}

// In an image all neurons with ink spike in the same step.
TEST_P(Agreement, SnnOnAnImage) {
  std::string frame = "P1 50 41\n";
  for (int i = 0; i < 50 * 41; ++i) frame += i % 50 > 3 && i % 50 < 45 && i / 50 % 20 > 2 ? "1" : "0";
  const std::filesystem::path image = write_file("bars.pbm", frame);
  expect_agreement({"snn", {"steps=70"}, image});
}

TEST(Snn, TheGeneratedNetworkDrivesSomeOfLevel2) {
  for (const char* model : kModels) {
    const Instance instance("snn", {model, "neurons=576"});
    const auto executor = make_host_executor(instance.problem->layout, instance.given);
    EXPECT_EQ(instance.fault_of(instance.variant("reference"), *executor), "");
    const Json result = instance.problem->result(executor->results());
    EXPECT_GT(result.at("level1_spikes"), 300) << model;
    EXPECT_GT(result.at("level2_spikes"), 5) << model;
  }
}

class SnnCheck : public testing::Test {
 protected:
  static constexpr int kNeurons = 5000;
  static constexpr Array<const float> kCurrents{0};
  static constexpr Array<const std::int8_t> kWeights{1};
  static constexpr Array<const double> kGains{2};
  static constexpr Array<snn::SpikeWord> kSpikes{3};
  static constexpr Array<float> kVoltages{4};
  static constexpr Array<std::int32_t> kInput{5};
  static constexpr Array<snn::SpikeWord> kLevel2Spikes{6};
  static constexpr Array<snn::Level2Voltages> kLevel2Voltages{7};

  /// What the check says of a right run that `spoil` has then changed.
  std::string fault_after(const std::function<void(Context&)>& spoil) {
    return instance_.fault_on_host([&](Context& context) {
      instance_.variant("cpu")(context);
      spoil(context);
    });
  }

  /// Runs the whole network again, so that every stage is consistent with the one before.
  static void rerun(Context& c, int steps, const float* currents) {
    snn::cpu(
        {snn::Model::izhikevich, 0.1, steps, kNeurons, 48, currents, c[kWeights].data(), c[kGains].data()},
        {c[kSpikes].data(), c[kVoltages].data()},
        {c[kInput].data(), c[kLevel2Spikes].data(), c[kLevel2Voltages].data()});
  }

 private:
  Instance instance_{"snn", {"neurons=5000", "steps=256"}};
};

TEST_F(SnnCheck, RejectsASkippedStep) {
  EXPECT_THAT(fault_after([](Context& c) { rerun(c, 255, c[kCurrents].data()); }),
              HasSubstr("sampled level-1"));
}

TEST_F(SnnCheck, RejectsVoltagesThatAreOffThoughTheSpikesAreRight) {
  const auto raise = [](Context& c) {
    for (float& voltage : c[kVoltages].first(kNeurons / 50)) voltage += 0.2F;
  };
  EXPECT_THAT(fault_after(raise), HasSubstr("from the reference's voltage"));
}

TEST_F(SnnCheck, AllowsTwoTrainsInAThousandToDiffer) {
  const auto with_wrong_trains = [this](int count) {
    return fault_after([count](Context& c) {
      std::vector<float> currents(c[kCurrents].begin(), c[kCurrents].end());
      for (int i = 0; i < count; ++i) currents[i] += 15;
      rerun(c, 256, currents.data());
    });
  };
  EXPECT_EQ(with_wrong_trains(8), "");
  EXPECT_THAT(with_wrong_trains(11), HasSubstr("of 5000 sampled level-1 spike trains differ"));
}

TEST_F(SnnCheck, RejectsOneSpikeThatIsNotInTheSums) {
  EXPECT_THAT(fault_after([](Context& c) { c[kSpikes][kNeurons + 17] ^= 4; }), HasSubstr("from step 35"));
  EXPECT_THAT(fault_after([](Context& c) { ++c[kInput].back(); }),
              HasSubstr("level-2 neuron 47 from step 256"));
}

TEST_F(SnnCheck, RejectsAWrongLevel2) {
  EXPECT_THAT(fault_after([](Context& c) { c[kLevel2Spikes][50] ^= 1; }),
              HasSubstr("level-2 neuron 2 spikes"));
  EXPECT_THAT(fault_after([](Context& c) { c[kLevel2Voltages][3].last += 1e-3; }),
              HasSubstr("voltages of level-2 neuron 3"));
}

TEST_F(SnnCheck, RejectsANeuronThatIsNotANumber) {
  EXPECT_THAT(fault_after([](Context& c) { c[kVoltages][9] = std::nanf(""); }),
              HasSubstr("level-1 neuron 9 ended at"));
}

}  // namespace
}  // namespace warpmark::test
