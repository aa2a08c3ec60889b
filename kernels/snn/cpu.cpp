// A thread takes a tile of a few vectors of neurons through every step, with their state in registers and
// their spikes gathered as bits. Spikes are rare, so each one's weights are added to the thread's own sums,
// while the tile's weights are in the cache.
#include <omp.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numbers>
#include <type_traits>
#include <vector>

#include "kernels/snn/snn.hpp"

// A neuron's state is a struct of vectors, which scalable vectors cannot be part of.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/snn/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmark::snn::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToUnsigned<Floats>;
using Mask = hn::Mask<Floats>;
constexpr int kLanes = hn::MaxLanes(Floats());

/// The number that the neurons' equations use.
struct Pack {
  Pack() = default;
  Pack(double number) : lanes(hn::Set(Floats(), static_cast<float>(number))) {}
  HWY_INLINE Pack(hn::Vec<Floats> vector) : lanes(vector) {}
  hn::Vec<Floats> lanes;
};

HWY_INLINE Pack operator+(Pack a, Pack b) { return hn::Add(a.lanes, b.lanes); }
HWY_INLINE Pack operator-(Pack a, Pack b) { return hn::Sub(a.lanes, b.lanes); }
HWY_INLINE Pack operator*(Pack a, Pack b) { return hn::Mul(a.lanes, b.lanes); }
HWY_INLINE Pack operator/(Pack a, Pack b) { return hn::Div(a.lanes, b.lanes); }
HWY_INLINE Mask operator>=(Pack a, Pack b) { return hn::Ge(a.lanes, b.lanes); }
HWY_INLINE Pack magnitude(Pack x) { return hn::Abs(x.lanes); }
HWY_INLINE Pack where(Mask mask, Pack then, Pack otherwise) {
  return hn::IfThenElse(mask, then.lanes, otherwise.lanes);
}

/// Half the instructions of Highway's `Exp`, as it need not cover results beyond the range of a float: a
/// neuron that gets there is unstable. The polynomial is within 1e-7 of 2^f from -0.5 to 0.5.
HWY_INLINE Pack decay(Pack x, double scale) {
  // Adding this rounds to a whole number and leaves that, with the exponent's bias, in the lowest bits.
  constexpr double kRounder = 0x1.8p23 + 127;
  const Pack power = x * (-std::numbers::log2e / scale);
  const Pack rounded = power + kRounder;
  const Pack f = power - (rounded - kRounder);
  const Pack two_to_whole = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Words(), rounded.lanes)));
  const Pack higher_terms = f * (0.240222421 + f * (0.0555073374 + f * (0.00967151266 + f * 0.00132647269)));
  // NOLINTNEXTLINE(modernize-use-std-numbers): a fitted coefficient.
  return two_to_whole * (1 + f * (0.693146978 + higher_terms));
}

#include "kernels/snn/neuron-inl.hpp"

/// Enough to hide each other's latency.
constexpr int kVectors = 4;
constexpr int kTileNeurons = kVectors * kLanes;

template <class T>
using TileArray = std::array<T, kTileNeurons>;

/// Takes `count` steps, at most a word's. Returns a bit for each neuron that spiked in them.
template <class Neuron>
HWY_INLINE std::uint64_t run_word(std::array<Neuron, kVectors>& neurons, const TileArray<float>& currents,
                                  const typename Neuron::Step& dt, int count, TileArray<SpikeWord>& spikes) {
  const Words tag;
  const auto is_above = [](Pack v) HWY_ATTR { return hn::RebindMask(Words(), v >= Neuron::kThreshold); };
  auto bit = hn::Set(tag, 1);
  hn::Vec<Words> was_above[kVectors];
  hn::Vec<Words> above[kVectors];
  for (int i = 0; i < kVectors; ++i) {
    was_above[i] = hn::IfThenElseZero(is_above(neurons[i].v()), bit);
    above[i] = hn::Zero(tag);
  }
  for (int step = 0; step < count; ++step, bit = hn::Add(bit, bit)) {
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      const Pack peak = neurons[i].advance(hn::LoadU(Floats(), &currents[i * kLanes]), dt);
      above[i] = hn::IfThenElse(is_above(peak), hn::Or(above[i], bit), above[i]);
    }
  }
  std::uint64_t active = 0;
  for (int i = 0; i < kVectors; ++i) {
    const auto word =
        Neuron::kResets ? above[i] : hn::AndNot(hn::Or(hn::ShiftLeft<1>(above[i]), was_above[i]), above[i]);
    hn::StoreU(word, tag, &spikes[i * kLanes]);
    std::array<std::uint8_t, 8> bits{};
    hn::StoreMaskBits(tag, hn::Ne(word, hn::Zero(tag)), bits.data());
    active |= static_cast<std::uint64_t>(bits[0] | bits[1] << 8) << i * kLanes;
  }
  return active;
}

HWY_INLINE void add_weights(const std::int8_t* weights, int classes, std::int32_t* sums) {
  const hn::RebindToSigned<Floats> tag;
  const hn::Rebind<std::int8_t, Floats> bytes;
  int c = 0;
  for (; c + kLanes <= classes; c += kLanes) {
    hn::StoreU(hn::Add(hn::LoadU(tag, sums + c), hn::PromoteTo(tag, hn::LoadU(bytes, weights + c))), tag,
               sums + c);
  }
  for (; c < classes; ++c) sums[c] += weights[c];
}

template <class Neuron>
HWY_FLATTEN void run_tile(const Network& network, const Level1& level1, int first, int count,
                          std::int32_t* sums) {
  static_assert(kTileNeurons <= 64 && kLanes <= 16, "a tile's active neurons are bits of one word");
  const auto classes = static_cast<std::size_t>(network.classes);
  const std::int8_t* weights = network.weights + first * classes;
  const std::uint64_t existing = ~std::uint64_t{0} >> (64 - count);
  for (std::size_t i = 0; i < count * classes; i += 64) __builtin_prefetch(weights + i);
  TileArray<float> currents{};
  std::copy_n(network.currents + first, count, currents.begin());

  const typename Neuron::Step dt(network.dt);
  std::array<Neuron, kVectors> neurons;
  TileArray<SpikeWord> spikes;
  for (int step = 0; step < network.steps; step += kStepsPerWord) {
    SpikeWord* row = level1.spikes + static_cast<std::size_t>(step / kStepsPerWord) * network.neurons + first;
    for (int i = 0; i < count; i += 16) __builtin_prefetch(row + count + i, 1);
    const int steps = std::min(kStepsPerWord, network.steps - step);
    for (auto active = run_word(neurons, currents, dt, steps, spikes) & existing; active != 0;
         active &= active - 1) {
      const int neuron = std::countr_zero(active);
      for (SpikeWord rest = spikes[neuron]; rest != 0; rest &= rest - 1) {
        add_weights(weights + neuron * classes, network.classes,
                    sums + (step + std::countr_zero(rest)) * classes);
      }
    }
    // A constant length is copied without a call.
    count == kTileNeurons ? std::copy_n(spikes.begin(), kTileNeurons, row)
                          : std::copy_n(spikes.begin(), count, row);
  }

  TileArray<float> voltages;
  for (int i = 0; i < kVectors; ++i)
    hn::StoreU((neurons[i].v() + Neuron::kOrigin).lanes, Floats(), &voltages[i * kLanes]);
  std::copy_n(voltages.begin(), count, level1.voltages + first);
}

void run_neurons(const Network& network, const Level1& level1, int first, int last, std::int32_t* sums) {
  with_neuron<Pack>(network.model, [&]<class Neuron>(const Neuron&) HWY_ATTR {
    for (; first < last; first += kTileNeurons) {
      run_tile<Neuron>(network, level1, first, std::min(kTileNeurons, last - first), sums);
    }
  });
}

}  // namespace
}  // namespace warpmark::snn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::snn {

HWY_EXPORT(run_neurons);

void cpu(const Network& network, const Level1& level1, const Level2& level2) {
  constexpr int kWidestTile = 64;
  constexpr int kLongestBatch = 4096;
  // A thread's own sums for 48 classes then take at most twice the memory of its share of the spikes.
  constexpr int kLeastPerThread = 768;
  const int threads = std::clamp(network.neurons / kLeastPerThread, 1, omp_get_max_threads());
  const int batch = std::min(kLongestBatch, round_up(divide_up(network.neurons, 8 * threads), kWidestTile));
  std::fill_n(level2.input, network.inputs(), 0);
#pragma omp parallel num_threads(threads)
  {
    std::vector<std::int32_t> sums(network.inputs());
#pragma omp for schedule(dynamic) nowait
    for (int first = 0; first < network.neurons; first += batch) {
      HWY_DYNAMIC_DISPATCH(run_neurons)
      (network, level1, first, std::min(network.neurons, first + batch), sums.data());
    }
#pragma omp critical
    for (std::size_t i = 0; i < sums.size(); ++i) level2.input[i] += sums[i];
  }
  run_level2(network, level2.input, level2.spikes, level2.voltages);
}

}  // namespace warpmark::snn
#endif
