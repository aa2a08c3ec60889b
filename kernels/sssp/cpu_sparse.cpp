// Rounds that each expand the due vertices inside a `Window`, and then whatever those bring inside it.
//
// A thread keeps the vertices that it leaves due, and with them its part of the graph in its cache, until the
// lists grow uneven. Rounds too small to share run on one thread, without atomic operations.
#include <omp.h>

#include <algorithm>

#include "kernels/sssp/cpu_worker.hpp"

namespace warpmark::sssp {
namespace {

/// The arcs that a round should have: for each listed vertex, at least, and at least for each of several
/// threads.
constexpr std::size_t kArcsPerListed = 3;
constexpr std::size_t kLeastArcs = 256;
constexpr std::size_t kArcsPerThread = 1024;
constexpr std::size_t kListedPerThread = 24;
/// A round stops at this multiple, which bounds what too wide a window wastes.
constexpr std::size_t kMostOverrun = 3;

template <class Weight>
class Search {
 public:
  Search(const Sparse<Weight>& graph, Label<Weight>* labels) : threads_(omp_get_max_threads()) {
    workers_.reserve(threads_);
    while (workers_.size() < threads_) workers_.emplace_back(graph, labels);
    workers_[0].left_due.push(graph.source);
  }

  void run() {
    Window<Weight> window;
    for (std::size_t listed = 1;;) {
      const std::size_t budget = kMostOverrun * arcs_wanted(listed);
      if (is_worth_sharing(listed)) {
        expand_together(listed, window.limit(), budget / threads_);
      } else {
        expand_alone(window.limit(), budget);
      }
      typename Worker<Weight>::Tally sum;
      expand_pieces();
      listed = 0;
      for (Worker<Weight>& worker : active_workers()) {
        const auto tally = std::exchange(worker.tally, {});
        sum = {std::min(sum.nearest, tally.nearest), std::max(sum.farthest, tally.farthest),
               sum.arcs + tally.arcs};
        listed += worker.left_due.size();
      }
      if (listed == 0) return;
      window.advance(sum.nearest, sum.farthest,
                     static_cast<float>(sum.arcs) / static_cast<float>(arcs_wanted(listed)));
    }
  }

 private:
  [[nodiscard]] bool is_worth_sharing(std::size_t listed) const {
    return threads_ > 1 && listed >= kListedPerThread * std::max<std::size_t>(threads_, 8);
  }

  [[nodiscard]] std::size_t arcs_wanted(std::size_t listed) const {
    return std::max(kArcsPerListed * listed,
                    is_worth_sharing(listed) ? kArcsPerThread * threads_ : kLeastArcs);
  }

  std::span<Worker<Weight>> active_workers() { return {workers_.data(), alone_ ? 1 : threads_}; }

  void expand_alone(Label<Weight> limit, std::size_t budget) {
    Worker<Weight>& first = workers_[0];
    if (alone_) {
      std::swap(first.listed, first.left_due);
    } else {
      take_share(first, 0, SIZE_MAX);
    }
    for (Worker<Weight>& worker : active_workers()) worker.left_due.clear();
    alone_ = true;
    first.template expand<false>(limit, budget);
  }

  void expand_together(std::size_t listed, Label<Weight> limit, std::size_t budget) {
    constexpr std::size_t kLongestSorted = 4096;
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
    if (threads_ == 1 || pieces_.size() < kLeastShared) {
      for (const auto& piece : pieces_) workers_[0].template expand_piece<false>(piece);
      return;
    }
    alone_ = false;
#pragma omp parallel for schedule(guided, 2)
    for (const auto& piece : pieces_) workers_[omp_get_thread_num()].template expand_piece<true>(piece);
  }

  std::size_t threads_;
  std::vector<Worker<Weight>> workers_;
  std::vector<typename Worker<Weight>::Claim> pieces_;
  /// Whether all that is due is on the first worker's list.
  bool alone_ = true;
};

}  // namespace

template <class Weight>
void cpu(const Sparse<Weight>& graph, Weight* distance, std::byte* scratch) {
  constexpr Vertex kLeastForThreads = 1 << 16;
  auto* labels = reinterpret_cast<Label<Weight>*>(scratch);
  const Vertex vertices = graph.vertices;
#pragma omp parallel for schedule(static) if (vertices >= kLeastForThreads)
  for (Vertex v = 0; v < vertices; ++v) labels[v] = label_of(kNoPath<Weight>);
  labels[graph.source] = kDue;
  Search<Weight>(graph, labels).run();
#pragma omp parallel for schedule(static) if (vertices >= kLeastForThreads)
  for (Vertex v = 0; v < vertices; ++v) distance[v] = distance_of<Weight>(labels[v]);
}

template void cpu(const Sparse<std::int32_t>&, std::int32_t*, std::byte*);
template void cpu(const Sparse<double>&, double*, std::byte*);

}  // namespace warpmark::sssp
