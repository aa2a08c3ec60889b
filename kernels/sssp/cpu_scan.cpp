#include "kernels/sssp/cpu_scan.hpp"

#include <array>
#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sssp/cpu_scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmark::sssp::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

template <class Tag, class Mask>
std::uint64_t bits_of(Tag tag, Mask mask) {
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(tag, mask, bytes);
  return bytes[0] | bytes[1] << 8;
}

template <class Weight>
Unlisted<Weight> scan(const Label<Weight>* labels, std::size_t first, std::size_t last, Label<Weight> limit,
                      Sieve<Weight> sieve, Pile<Vertex>& list) {
  using Lane = hwy::MakeUnsigned<Weight>;
  const hn::CappedTag<Lane, 16> tag;
  const auto none = hn::Set(tag, kNoLabel<Weight>);
  auto nearest = none;
  std::size_t unlisted = 0;
  for (std::size_t block = first; block < last; ++block) {
    std::uint64_t due = 0;
    std::uint64_t outside = 0;
    std::uint64_t above_cutoff = 0;
    for (std::size_t i = 0; i < kScanBlock; i += hn::Lanes(tag)) {
      const auto label = hn::Load(tag, reinterpret_cast<const Lane*>(labels) + block * kScanBlock + i);
      const auto is_due = hn::TestBit(label, hn::Set(tag, kDue));
      const auto is_outside = hn::And(is_due, hn::Gt(label, hn::Set(tag, limit)));
      nearest = hn::Min(nearest, hn::IfThenElse(is_outside, label, none));
      due |= bits_of(tag, is_due) << i;
      outside |= bits_of(tag, is_outside) << i;
      above_cutoff |= bits_of(tag, hn::Gt(label, hn::Set(tag, sieve.cutoff))) << i;
    }
    // A word that is left alone stays in the other threads' caches.
    if (sieve.is_in_use() && sieve.bits[block] != ~above_cutoff) sieve.bits[block] = ~above_cutoff;
    unlisted += std::popcount(outside);
    for (std::uint64_t inside = due & ~outside; inside != 0; inside &= inside - 1) {
      list.push(static_cast<Vertex>(block * kScanBlock + std::countr_zero(inside)));
    }
  }
  return {unlisted, hn::GetLane(hn::MinOfLanes(tag, nearest))};
}

// Highway dispatches only to plain functions.
constexpr auto& scan_whole = scan<std::int32_t>;
constexpr auto& scan_real = scan<double>;

}  // namespace
}  // namespace warpmark::sssp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::sssp {

HWY_EXPORT(scan_whole);
HWY_EXPORT(scan_real);

template <class Weight>
Unlisted<Weight> scan_labels(const Label<Weight>* labels, std::size_t first, std::size_t last,
                             Label<Weight> limit, Sieve<Weight> sieve, Pile<Vertex>& list) {
  if constexpr (std::is_integral_v<Weight>) {
    return HWY_DYNAMIC_DISPATCH(scan_whole)(labels, first, last, limit, sieve, list);
  } else {
    return HWY_DYNAMIC_DISPATCH(scan_real)(labels, first, last, limit, sieve, list);
  }
}

template <class Weight>
Label<Weight> choose_cutoff(const Sparse<Weight>& graph, const Label<Weight>* labels, Weight base) {
  constexpr std::size_t kSamples = 128;
  constexpr std::size_t kLeastRejected = kSamples / 2;
  std::array<Label<Weight>, kSamples> held{};
  std::array<Label<Weight>, kSamples> offered{};
  for (std::size_t i = 0; i < kSamples; ++i) {
    const Link<Weight> link = graph.links[graph.arcs * i / kSamples];
    held[i] = labels[link.to] | kDue;
    offered[i] = label_of<Weight>(base + link.weight);
  }
  std::ranges::sort(held);
  std::ranges::sort(offered);
  std::pair<std::size_t, Label<Weight>> best{kLeastRejected, kNoLabel<Weight>};
  for (std::size_t marked = 1; marked <= kSamples; ++marked) {
    const std::size_t higher = offered.end() - std::ranges::lower_bound(offered, held[marked - 1]);
    best = std::max(best, {marked * higher / kSamples, held[marked - 1]});
  }
  return best.second;
}

template Unlisted<std::int32_t> scan_labels(const Label<std::int32_t>*, std::size_t, std::size_t,
                                            Label<std::int32_t>, Sieve<std::int32_t>, Pile<Vertex>&);
template Unlisted<double> scan_labels(const Label<double>*, std::size_t, std::size_t, Label<double>,
                                      Sieve<double>, Pile<Vertex>&);
template Label<std::int32_t> choose_cutoff(const Sparse<std::int32_t>&, const Label<std::int32_t>*,
                                           std::int32_t);
template Label<double> choose_cutoff(const Sparse<double>&, const Label<double>*, double);

}  // namespace warpmark::sssp
#endif
