// The CPU's memory and arithmetic, with the widest vectors that it has.
#include <array>
#include <optional>

#include "kernels/probes/host_pattern.hpp"
#include "kernels/runtime/unavailable.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/probes/cpu.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/motion/sad-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmark::probes::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

using Words = hn::ScalableTag<std::uint64_t>;
constexpr std::size_t kGrainWords = kSweepGrain / sizeof(std::uint64_t);

/// Reads four pages at once: one stream does not keep a core's requests to memory in flight.
std::uint64_t sum_grain(const std::uint64_t* words) {
  constexpr std::size_t kPart = kGrainWords / 4;
  const Words tag;
  auto sum = hn::Zero(tag);
  for (std::size_t i = 0; i < kPart; i += hn::Lanes(tag)) {
    const auto part = [&](std::size_t which) HWY_ATTR { return hn::Load(tag, words + which * kPart + i); };
    sum = hn::Add(sum, hn::Add(hn::Add(part(0), part(1)), hn::Add(part(2), part(3))));
  }
  return hn::GetLane(hn::SumOfLanes(tag, sum));
}

void copy_grain(const std::uint64_t* from, std::uint64_t* to) {
  const Words tag;
  for (std::size_t i = 0; i < kGrainWords; i += hn::Lanes(tag))
    hn::Stream(hn::Load(tag, from + i), tag, to + i);
  hwy::FlushStream();
}

#if WARPMARK_HAS_BYTE_SAD

/// Enough independent chains to fill two pipelines, and few enough for sixteen registers.
constexpr std::size_t kChains = 12;

/// Chain `c` starts at `c`, and `step` is to add one to it. Returns how many chains end elsewhere.
template <class Tag>
std::uint64_t run_chains(Tag tag, std::size_t operations_per_step, auto step) {
  using Lane = hn::TFromD<Tag>;
  const std::size_t steps = kArithmeticGrain / (kChains * operations_per_step);
  std::array<hn::Vec<Tag>, kChains> chains;
  for (std::size_t c = 0; c < kChains; ++c) chains[c] = hn::Set(tag, static_cast<Lane>(c));
  for (std::size_t i = 0; i < steps; ++i) {
#pragma GCC unroll 12
    for (auto& chain : chains) chain = step(chain);
  }
  std::uint64_t errors = 0;
#pragma GCC unroll 12
  for (std::size_t c = 0; c < kChains; ++c) {
    errors += hn::AllTrue(tag, hn::Eq(chains[c], hn::Set(tag, static_cast<Lane>(c + steps)))) ? 0 : 1;
  }
  return errors;
}

template <class Real>
std::uint64_t multiply_add_grain(int one) {
  const hn::ScalableTag<Real> tag;
  const auto ones = hn::Set(tag, static_cast<Real>(one));
  return run_chains(tag, 2 * hn::Lanes(tag),
                    [&](auto chain) HWY_ATTR { return hn::MulAdd(chain, ones, ones); });
}

std::uint64_t integer_grain(int one) {
  const hn::ScalableTag<std::int32_t> tag;
  const auto ones = hn::Set(tag, one);
  const auto far = hn::Set(tag, one << 30);
  return run_chains(tag, 2 * hn::Lanes(tag),
                    [&](auto chain) HWY_ATTR { return hn::Min(hn::Add(chain, ones), far); });
}

/// The SAD of a small number from one is one less, so the chains count down with no addition to compete for
/// the SAD's port. Returns how far they end from where they started.
std::uint64_t byte_sad_grain(int one) {
  constexpr std::size_t kDescent = 128;
  const Words tag;
  const hn::Repartition<std::uint8_t, Words> pixels;
  const auto ones = hn::BitCast(pixels, hn::Set(tag, static_cast<std::uint64_t>(one)));
  std::array<hn::Vec<Words>, kChains> chains;
  for (std::size_t c = 0; c < kChains; ++c) chains[c] = hn::Set(tag, c);
  for (std::size_t round = 0; round < kArithmeticGrain / (kChains * kDescent * hn::Lanes(pixels)); ++round) {
#pragma GCC unroll 12
    for (auto& chain : chains) chain = hn::Add(chain, hn::Set(tag, kDescent));
    for (std::size_t i = 0; i < kDescent; ++i) {
#pragma GCC unroll 12
      for (auto& chain : chains)
        chain = motion::HWY_NAMESPACE::sad_of_eights(hn::BitCast(pixels, chain), ones);
    }
  }
  std::uint64_t distance = 0;
#pragma GCC unroll 12
  for (std::size_t c = 0; c < kChains; ++c) distance += hn::GetLane(chains[c]) ^ c;
  return distance;
}

#endif

/// Empty for a kind of vector that cannot be kept in an array. `one` hides the constant from the compiler.
std::optional<std::uint64_t> arithmetic_grain([[maybe_unused]] Arithmetic arithmetic,
                                              [[maybe_unused]] int one) {
#if WARPMARK_HAS_BYTE_SAD
  return arithmetic == Arithmetic::fp32    ? multiply_add_grain<float>(one)
         : arithmetic == Arithmetic::fp64  ? multiply_add_grain<double>(one)
         : arithmetic == Arithmetic::int32 ? integer_grain(one)
                                           : byte_sad_grain(one);
#else
  return std::nullopt;
#endif
}

}  // namespace
}  // namespace warpmark::probes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::probes {

HWY_EXPORT(sum_grain);
HWY_EXPORT(copy_grain);
HWY_EXPORT(arithmetic_grain);

namespace {

std::uint64_t* grain_of(const Buffer& buffer, std::size_t grain) {
  return elements_of<std::uint64_t>(buffer.bytes.subspan(grain * kSweepGrain)).data();
}

Buffer patterned(const Sweep& sweep) {
  Buffer buffer = allocate_huge(sweep.bytes);
  write_pattern<std::uint64_t>(buffer.bytes, sweep.salt);
  return buffer;
}

class HostRead final : public Trial {
 public:
  explicit HostRead(const Sweep& sweep) : sweep_(sweep), source_(patterned(sweep)) {}

  void prepare() override { sum_ = 0; }

  void run() override {
    std::uint64_t sum = 0;
#pragma omp parallel reduction(+ : sum)
    for (std::size_t pass = 0; pass < sweep_.passes; ++pass) {
#pragma omp for schedule(static) nowait
      for (std::size_t grain = 0; grain < sweep_.bytes / kSweepGrain; ++grain) {
        sum += HWY_DYNAMIC_DISPATCH(sum_grain)(grain_of(source_, grain));
      }
    }
    sum_ = sum;
  }

  std::uint64_t count_errors() override {
    return sum_ == sweep_.passes * pattern_sum(sweep_.bytes / sizeof(std::uint64_t), sweep_.salt) ? 0 : 1;
  }

 private:
  Sweep sweep_;
  Buffer source_;
  std::uint64_t sum_ = 0;
};

class HostCopy final : public Trial {
 public:
  explicit HostCopy(const Sweep& sweep)
      : sweep_(sweep), source_(patterned(sweep)), target_(allocate_huge(sweep.bytes)) {}

  void prepare() override { fill_bytes(target_.bytes, std::byte{0xff}); }

  void run() override {
#pragma omp parallel
    for (std::size_t pass = 0; pass < sweep_.passes; ++pass) {
#pragma omp for schedule(static) nowait
      for (std::size_t grain = 0; grain < sweep_.bytes / kSweepGrain; ++grain) {
        HWY_DYNAMIC_DISPATCH(copy_grain)(grain_of(source_, grain), grain_of(target_, grain));
      }
    }
  }

  std::uint64_t count_errors() override { return count_strays<std::uint64_t>(target_.bytes, sweep_.salt); }

 private:
  Sweep sweep_;
  Buffer source_;
  Buffer target_;
};

class HostArithmetic final : public Trial {
 public:
  HostArithmetic(Arithmetic arithmetic, std::uint64_t operations)
      : arithmetic_(arithmetic), grains_(operations / kArithmeticGrain) {
    if (!HWY_DYNAMIC_DISPATCH(arithmetic_grain)(arithmetic_, 1)) {
      throw Unavailable("this processor has no vectors of a fixed width");
    }
  }

  void prepare() override { right_grains_ = 0; }

  void run() override {
    std::uint64_t right = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : right)
    for (std::uint64_t grain = 0; grain < grains_; ++grain) {
      right += HWY_DYNAMIC_DISPATCH(arithmetic_grain)(arithmetic_, 1) == 0 ? 1 : 0;
    }
    right_grains_ = right;
  }

  std::uint64_t count_errors() override { return grains_ - right_grains_; }

 private:
  Arithmetic arithmetic_;
  std::uint64_t grains_;
  std::uint64_t right_grains_ = 0;
};

}  // namespace

TrialPointer host_read(const Sweep& sweep) { return std::make_unique<HostRead>(sweep); }
TrialPointer host_copy(const Sweep& sweep) { return std::make_unique<HostCopy>(sweep); }

TrialPointer host_arithmetic(Arithmetic arithmetic, std::uint64_t operations) {
  return std::make_unique<HostArithmetic>(arithmetic, operations);
}

}  // namespace warpmark::probes
#endif
