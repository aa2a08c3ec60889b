// Rounds that each expand the due vertices inside a `Window`, and then whatever those bring inside it.
//
// - A thread keeps the vertices that it leaves due, and with them its part of the graph in its cache, until
//   the lists grow uneven. Rounds too small to share run on one thread, without atomic operations.
// - While a good part of the vertices is due, each round finds its own by a scan.
#include <omp.h>

#include <algorithm>

#include "kernels/runtime/stopwatch.hpp"
#include "kernels/sssp/contention.hpp"
#include "kernels/sssp/cpu_worker.hpp"

namespace warpmark::sssp {
namespace {

/// The arcs that a round should have: for each listed vertex, for each scanned block, at least, and at least
/// for each of several threads.
constexpr std::size_t kArcsPerListed = 3;
constexpr std::size_t kArcsPerBlock = 32;
constexpr std::size_t kLeastArcs = 256;
constexpr std::size_t kArcsPerThread = 1024;
/// A round stops at this multiple, which bounds what too wide a window wastes.
constexpr std::size_t kMostOverrun = 3;
/// From how many due vertices on a round is shared, and from how many it scans.
constexpr std::size_t kDuePerThread = 24;
constexpr std::size_t kDuePerBlock = 3;
/// How far rounds shrink while they repeat much work.
constexpr float kLeastAppetite = 0.25F;
constexpr double kMostSecondsPerArc = 40e-9;

template <class Weight>
class Search {
  using Tally = typename Worker<Weight>::Tally;

 public:
  Search(const Sparse<Weight>& graph, Label<Weight>* labels, std::uint64_t* sieve_bits)
      : graph_(graph),
        labels_(labels),
        sieve_bits_(sieve_bits),
        blocks_(divide_up<std::size_t>(graph.vertices, kScanBlock)),
        threads_(omp_get_max_threads()) {
    workers_.reserve(threads_);
    while (workers_.size() < threads_) workers_.emplace_back(graph, labels);
    workers_[0].left_due.push(graph.source);
  }

  void run() {
    Window<Weight> window;
    while (true) {
      const Stopwatch clock;
      const std::size_t budget = kMostOverrun * arcs_wanted();
      if (is_worth_scanning() || unlisted_ != 0) relist(window);
      if (is_worth_sharing()) {
        expand_together(window.limit(), budget / threads_);
      } else {
        expand_alone(window.limit(), budget);
      }
      expand_pieces();

      const Tally tally = take_tallies();
      contention_.note(clock.seconds(), kMostSecondsPerArc * static_cast<double>(due_ + tally.arcs));
      due_ = count_listed() + unlisted_;
      if (due_ == 0) return;
      const bool is_wasteful = 3 * tally.repeats > tally.vertices;
      appetite_ = std::clamp(appetite_ * (is_wasteful ? 0.7F : 1.2F), kLeastAppetite, 1.0F);
      window.advance(tally.nearest, tally.farthest,
                     static_cast<float>(tally.arcs) / static_cast<float>(arcs_wanted()));
    }
  }

 private:
  [[nodiscard]] bool has_help() const { return threads_ > 1 && !contention_.is_severe(); }

  [[nodiscard]] bool is_worth_sharing() const {
    return has_help() && due_ >= kDuePerThread * std::clamp<std::size_t>(threads_, 8, 32);
  }

  [[nodiscard]] bool is_worth_scanning() const {
    constexpr std::size_t kLeastDue = 2048;
    return due_ >= std::max(kDuePerBlock * blocks_, kLeastDue);
  }

  [[nodiscard]] std::size_t arcs_wanted() const {
    const std::size_t arcs = std::max(is_worth_scanning() ? kArcsPerBlock * blocks_ : kArcsPerListed * due_,
                                      is_worth_sharing() ? kArcsPerThread * threads_ : kLeastArcs);
    return static_cast<std::size_t>(appetite_ * static_cast<float>(arcs));
  }

  std::span<Worker<Weight>> active_workers() { return {workers_.data(), alone_ ? 1 : threads_}; }

  std::size_t count_listed() {
    std::size_t listed = 0;
    for (const Worker<Weight>& worker : active_workers()) listed += worker.left_due.size();
    return listed;
  }

  Tally take_tallies() {
    Tally sum;
    for (Worker<Weight>& worker : active_workers()) {
      const Tally tally = std::exchange(worker.tally, {});
      sum = {std::min(sum.nearest, tally.nearest), std::max(sum.farthest, tally.farthest),
             sum.arcs + tally.arcs, sum.vertices + tally.vertices, sum.repeats + tally.repeats};
    }
    return sum;
  }

  /// Makes the lists anew: of the vertices inside the window, or of all that are due if this scan is the
  /// last.
  void relist(const Window<Weight>& window) {
    const Label<Weight> limit = is_worth_scanning() ? window.limit() : kNoLabel<Weight>;
    const Sieve<Weight> sieve{sieve_bits_,
                              choose_cutoff(graph_, labels_, distance_of<Weight>(window.limit()))};
    std::size_t unlisted = 0;
#pragma omp parallel for schedule(static) reduction(+ : unlisted) if (has_help())
    for (std::size_t i = 0; i < threads_; ++i) {
      Worker<Weight>& worker = workers_[i];
      worker.left_due.clear();
      worker.sieve = sieve;
      const Unlisted<Weight> rest = scan_labels(labels_, blocks_ * i / threads_, blocks_ * (i + 1) / threads_,
                                                limit, sieve, worker.left_due);
      worker.tally.nearest = rest.nearest;
      unlisted += rest.count;
    }
    unlisted_ = unlisted;
    alone_ = false;
  }

  void expand_alone(Label<Weight> limit, std::size_t budget) {
    Worker<Weight>& first = workers_[0];
    if (alone_ || threads_ == 1) {
      std::swap(first.listed, first.left_due);
    } else {
      take_share(first, 0, SIZE_MAX);
    }
    for (Worker<Weight>& worker : active_workers()) worker.left_due.clear();
    first.tally = take_tallies();
    alone_ = true;
    first.template expand<false>(limit, budget);
  }

  void expand_together(Label<Weight> limit, std::size_t budget) {
    constexpr std::size_t kLongestSorted = 4096;
    const std::size_t listed = count_listed();
    alone_ = false;
    const bool uneven = std::ranges::any_of(workers_, [&](const Worker<Weight>& worker) {
      return 4 * worker.left_due.size() * threads_ > 5 * listed;
    });
    // Loops over the workers stay right if the runtime grants fewer threads.
#pragma omp parallel
    {
      if (uneven) {
        // Neighbours tend to have similar numbers, so sorted lists split into compact parts.
#pragma omp for schedule(static)
        for (Worker<Weight>& worker : workers_) {
          if (worker.left_due.size() <= kLongestSorted) std::ranges::sort(worker.left_due.all());
        }
#pragma omp for schedule(static)
        for (std::size_t i = 0; i < threads_; ++i) {
          take_share(workers_[i], listed * i / threads_, listed * (i + 1) / threads_);
        }
      }
#pragma omp for schedule(static) nowait
      for (Worker<Weight>& worker : workers_) {
        if (!uneven) std::swap(worker.listed, worker.left_due);
        worker.left_due.clear();
        worker.template expand<true>(limit, budget);
      }
    }
  }

  /// Lists for `taker` the vertices from `first` up to `last` of all that were left due.
  void take_share(Worker<Weight>& taker, std::size_t first, std::size_t last) {
    taker.listed.clear();
    std::size_t start = 0;
    for (Worker<Weight>& worker : workers_) {
      const std::span<const Vertex> list = worker.left_due.all();
      const auto within = [&](std::size_t place) {
        return std::clamp(place, start, start + list.size()) - start;
      };
      const auto part = list.subspan(within(first), within(last) - within(first));
      taker.listed.end_at(std::ranges::copy(part, taker.listed.extend(part.size())).out);
      start += list.size();
    }
  }

  void expand_pieces() {
    constexpr std::size_t kLeastShared = 32;
    pieces_.clear();
    for (Worker<Weight>& worker : active_workers()) {
      pieces_.insert(pieces_.end(), worker.pieces.begin(), worker.pieces.end());
      worker.pieces.clear();
    }
    if (!has_help() || pieces_.size() < kLeastShared) {
      for (const auto& piece : pieces_) workers_[0].template expand_piece<false>(piece);
      return;
    }
    alone_ = false;
#pragma omp parallel for schedule(guided, 2)
    for (const auto& piece : pieces_) workers_[omp_get_thread_num()].template expand_piece<true>(piece);
  }

  Sparse<Weight> graph_;
  Label<Weight>* labels_;
  std::uint64_t* sieve_bits_;
  std::size_t blocks_;
  std::size_t threads_;
  std::vector<Worker<Weight>> workers_;
  std::vector<typename Worker<Weight>::Claim> pieces_;
  /// At least as many as are due, and how many of those only a scan can find.
  std::size_t due_ = 1;
  std::size_t unlisted_ = 0;
  /// Shrinks the rounds while many vertices improve after they were expanded.
  float appetite_ = 1;
  Contention contention_;
  /// Whether only the first worker has a list and a tally.
  bool alone_ = true;
};

}  // namespace

template <class Weight>
void cpu(const Sparse<Weight>& graph, Weight* distance, std::byte* scratch) {
  constexpr Vertex kLeastForThreads = 1 << 16;
  auto* labels = reinterpret_cast<Label<Weight>*>(scratch);
  const Vertex vertices = graph.vertices;
  const auto padded = round_up<Vertex>(vertices, kScanBlock);
  auto* sieve_bits = reinterpret_cast<std::uint64_t*>(labels + padded);
  std::fill_n(sieve_bits, padded / kScanBlock, 0);
#pragma omp parallel for schedule(static) if (vertices >= kLeastForThreads)
  for (Vertex v = 0; v < padded; ++v) labels[v] = label_of(kNoPath<Weight>);
  labels[graph.source] = kDue;
  Search<Weight>(graph, labels, sieve_bits).run();
#pragma omp parallel for schedule(static) if (vertices >= kLeastForThreads)
  for (Vertex v = 0; v < vertices; ++v) distance[v] = distance_of<Weight>(labels[v]);
}

template void cpu(const Sparse<std::int32_t>&, std::int32_t*, std::byte*);
template void cpu(const Sparse<double>&, double*, std::byte*);

}  // namespace warpmark::sssp
