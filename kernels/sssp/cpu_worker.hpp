// One thread's part in a round of the sparse search: it takes due vertices and relaxes their arcs.
//
// The work goes through short loops that each do one thing without a hard-to-predict branch, so that many
// cache misses are in flight at once. `Shared` says whether other threads are at work on the labels too.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "kernels/sssp/cpu_scan.hpp"

namespace warpmark::sssp {

template <class Weight>
class alignas(128) Worker {
 public:
  /// Arcs to relax from a label. The thread that holds a claim has cleared the vertex's due bit, and must
  /// expand the vertex or give it back.
  struct Claim {
    Label<Weight> label;
    Vertex vertex;
    ArcIndex first;
    ArcIndex last;
  };
  struct Tally {
    Label<Weight> nearest = kNoLabel<Weight>;
    Label<Weight> farthest = 0;
    std::size_t arcs = 0;
    std::size_t vertices = 0;
    /// Improvements to vertices that had been claimed already.
    std::size_t repeats = 0;
  };

  Worker(const Sparse<Weight>& graph, Label<Weight>* labels) : graph_(graph), labels_(labels) {}

  /// Expands those of `listed` that are due at labels up to `limit`, then whatever that improves to such a
  /// label, until about `budget` arcs are spent.
  template <bool Shared>
  void expand(Label<Weight> limit, std::size_t budget) {
    claim_listed<Shared>(limit);
    while (won_.size() != 0) {
      if (!Shared && won_.size() == 1) follow_chain(limit, budget);
      const std::size_t demand = look_up_rows();
      std::span<Claim> claims = claims_.all();
      const std::size_t allowed = budget - std::min(budget, tally.arcs);
      if (demand > allowed && allowed != 0) {
        // The window was too wide, so this thread narrows it for the rest of the round.
        const std::size_t kept = claims.size() * allowed / demand;
        std::ranges::nth_element(claims, claims.begin() + kept, {}, &Claim::label);
        limit = std::min(limit, claims[kept].label | kDue);
        give_back(claims.subspan(kept + 1));
        claims = claims.first(kept + 1);
      }
      while (!claims.empty() && tally.arcs < budget)
        make_offers<Shared>(promising(draft_batch(claims)), limit);
      give_back(claims);
    }
  }

  template <bool Shared>
  void expand_piece(const Claim& piece) {
    make_offers<Shared>(promising({offers_.data(), draft_offers(piece, offers_.data())}), 0);
  }

  /// What the next `expand` looks at.
  Pile<Vertex> listed;
  /// The vertices that this thread has left due.
  Pile<Vertex> left_due;
  /// Parts of rows that are too long for one thread.
  std::vector<Claim> pieces;
  Tally tally;
  Sieve<Weight> sieve;

 private:
  struct Offer {
    Label<Weight> label;
    Vertex vertex;
  };

  static constexpr ArcIndex kPieceArcs = 1024;
  /// Enough arcs for their misses to overlap, and few enough that the labels are still cached afterwards.
  static constexpr std::size_t kBatchArcs = 256;
  static constexpr ArcIndex kLinksPerLine = 64 / sizeof(Link<Weight>);
  /// How far ahead a loop prefetches, by how long its steps take.
  static constexpr std::size_t kAtomicsAhead = 8;
  static constexpr std::size_t kRowsAhead = 24;
  static constexpr std::size_t kReadsAhead = 32;

  template <class T>
  static const T& ahead(std::span<T> list, std::size_t place, std::size_t steps) {
    return list[std::min(place + steps, list.size() - 1)];
  }

  static Label<Weight> read(Label<Weight>& label) {
    return std::atomic_ref(label).load(std::memory_order_relaxed);
  }

  /// An atomic operation waits for its cache line with nothing else in flight, unless the line was sent for.
  static void prefetch_to_write(Label<Weight>& label) {
#ifdef __x86_64__
    // Compilers use this only when told of a newer processor, but older ones ignore it.
    asm("prefetchw %0" : : "m"(label));
#else
    __builtin_prefetch(&label, 1);
#endif
  }

  /// Returns what the label was.
  template <bool Shared>
  static Label<Weight> lower(Label<Weight>& label, Label<Weight> value) {
    if constexpr (Shared) {
      Label<Weight> held = read(label);
      const std::atomic_ref atomic(label);
      while (value < held && !atomic.compare_exchange_weak(held, value, std::memory_order_relaxed)) {
      }
      return held;
    } else {
      return std::exchange(label, std::min(label, value));
    }
  }

  template <bool Shared>
  void claim_listed(Label<Weight> limit) {
    Label<Weight>* const labels = labels_;
    const std::span<Vertex> vertices = listed.all();
    Vertex* left = left_due.extend(vertices.size());
    Label<Weight> nearest = tally.nearest;
    std::size_t inside = 0;
    for (std::size_t i = 0; i < vertices.size(); ++i) {
      __builtin_prefetch(labels + ahead(vertices, i, kReadsAhead));
      const Vertex vertex = vertices[i];
      const Label<Weight> label = read(labels[vertex]);
      const Label<Weight> due = label & kDue;
      const Label<Weight> outside = due & static_cast<unsigned>(label > limit);
      *left = vertices[inside] = vertex;
      left += outside;
      inside += due - outside;
      nearest = std::min(nearest, label | (outside - 1));
    }
    tally.nearest = nearest;
    left_due.end_at(left);

    Offer* won = won_.extend(inside);
    for (std::size_t i = 0; i < inside; ++i) {
      if constexpr (Shared) prefetch_to_write(labels[ahead(vertices.first(inside), i, kAtomicsAhead)]);
      constexpr Label<Weight> kDistance = ~Label<Weight>{kDue};
      Label<Weight>& label = labels[vertices[i]];
      const Label<Weight> held = Shared
                                     ? std::atomic_ref(label).fetch_and(kDistance, std::memory_order_relaxed)
                                     : std::exchange(label, label & kDistance);
      *won = {held & kDistance, vertices[i]};
      won += held & kDue;
    }
    won_.end_at(won);
  }

  /// Turns the vertices that were won, and not lost since, into claims. Returns how many arcs they have.
  std::size_t look_up_rows() {
    Label<Weight>* const labels = labels_;
    const ArcIndex* const offsets = graph_.offsets;
    const std::span<const Offer> won = won_.all();
    claims_.clear();
    Claim* claim = claims_.extend(won.size());
    std::size_t arcs = 0;
    for (std::size_t i = 0; i < won.size(); ++i) {
      const Vertex soon = ahead(won, i, kRowsAhead).vertex;
      __builtin_prefetch(offsets + soon);
      __builtin_prefetch(labels + soon);
      const auto [label, vertex] = won[i];
      const Claim made{label, vertex, offsets[vertex], offsets[vertex + 1]};
      const auto is_current = static_cast<std::size_t>(read(labels[vertex]) >= label);
      *claim = made;
      if (i < kRowsAhead) prefetch_ends_of(made);
      claim += is_current;
      arcs += is_current * (made.last - made.first);
    }
    claims_.end_at(claim);
    won_.clear();
    return arcs;
  }

  void prefetch_ends_of(const Claim& claim) const {
    __builtin_prefetch(graph_.links + claim.first);
    __builtin_prefetch(graph_.links + std::max(claim.last, ArcIndex{1}) - 1);
  }

  /// The hardware takes over on a long row, but only after several misses.
  void prefetch_middle_of(const Claim& claim) const {
    const ArcIndex last = std::min(claim.last, claim.first + 12 * kLinksPerLine);
    for (ArcIndex arc = claim.first + kLinksPerLine; arc < last; arc += kLinksPerLine) {
      __builtin_prefetch(graph_.links + arc);
    }
  }

  /// Writes an offer for each arc that passes the sieve, and sends for the label that it will be compared
  /// with.
  Offer* draft_offers(Claim claim, Offer* offer) const {
    Label<Weight>* const labels = labels_;
    const Sieve<Weight> filter = sieve;
    const auto label_by = [distance = distance_of<Weight>(claim.label)](Link<Weight> link) {
      return label_of<Weight>(distance + link.weight);
    };
    const auto draft = [&](Link<Weight> link) {
      *offer++ = {label_by(link), link.to};
      __builtin_prefetch(labels + link.to);
    };
    std::span links(graph_.links + claim.first, graph_.links + claim.last);
    while (filter.is_in_use() && links.size() >= kLinksPerLine) {
      const std::size_t count = std::min<std::size_t>(links.size(), 64);
      std::uint64_t rejected = ~std::uint64_t{0};
      for (const Link<Weight> link : links.first(count))
        rejected = 2 * rejected + filter.rejects(link.to, label_by(link));
      for (std::uint64_t passed = ~rejected; passed != 0; passed &= passed - 1)
        draft(links[count - 1 - std::countr_zero(passed)]);
      links = links.subspan(count);
    }
    std::ranges::for_each(links, draft);
    return offer;
  }

  /// Does that for the first few of `claims`, and removes them.
  std::span<Offer> draft_batch(std::span<Claim>& claims) {
    Offer* offer = offers_.data();
    Label<Weight> farthest = tally.farthest;
    std::size_t arcs = 0;
    std::size_t i = 0;
    for (; i < claims.size() && arcs < kBatchArcs; ++i) {
      const Claim claim = claims[i];
      const ArcIndex length = claim.last - claim.first;
      prefetch_ends_of(ahead(claims, i, kRowsAhead));
      if (length > kLinksPerLine) prefetch_middle_of(ahead(claims, i, 2));
      farthest = std::max(farthest, claim.label);
      arcs += length;
      if (length <= kPieceArcs) [[likely]] {
        offer = draft_offers(claim, offer);
      } else {
        cut_up(claim);
      }
    }
    claims = claims.subspan(i);
    tally.farthest = farthest;
    tally.arcs += arcs;
    tally.vertices += i;
    return {offers_.data(), offer};
  }

  /// Keeps the offers that look like improvements.
  [[nodiscard]] std::span<const Offer> promising(std::span<Offer> offers) const {
    Label<Weight>* const labels = labels_;
    Offer* kept = offers.data();
    for (const Offer offer : offers) {
      *kept = offer;
      kept += (offer.label | kDue) < read(labels[offer.vertex]);
    }
    return {offers.data(), kept};
  }

  void cut_up(Claim row) {
    for (ArcIndex first = row.first; first < row.last; first += kPieceArcs) {
      pieces.push_back({row.label, row.vertex, first, std::min(first + kPieceArcs, row.last)});
    }
  }

  /// Wins each vertex that improves to a label below `limit`, and leaves due any other that improves.
  template <bool Shared>
  void make_offers(std::span<const Offer> offers, Label<Weight> limit) {
    Label<Weight>* const labels = labels_;
    if constexpr (Shared) {
      for (const Offer& offer : offers) prefetch_to_write(labels[offer.vertex]);
    }
    Vertex* left = left_due.extend(offers.size());
    Offer* won = won_.extend(offers.size());
    Label<Weight> nearest = tally.nearest;
    std::size_t repeats = 0;
    for (const Offer offer : offers) {
      const Label<Weight> outside = offer.label >= limit;
      const Label<Weight> label = offer.label | outside;
      const Label<Weight> held = lower<Shared>(labels[offer.vertex], label);
      const Label<Weight> improved = label < held;
      repeats += improved & ~held & static_cast<unsigned>(held != label_of(kNoPath<Weight>));
      *won = offer;
      won += improved & ~outside;
      *left = offer.vertex;
      left += improved & outside & ~held;
      nearest = std::min(nearest, label | ((improved & outside) - 1));
    }
    tally.nearest = nearest;
    tally.repeats += repeats;
    left_due.end_at(left);
    won_.end_at(won);
  }

  /// Along a path there is nothing to overlap, and one plain loop has the least overhead.
  void follow_chain(Label<Weight> limit, std::size_t budget) {
    constexpr ArcIndex kMostArcsInChain = 8;
    while (won_.size() == 1 && tally.arcs < budget) {
      const auto [label, vertex] = won_.all()[0];
      const std::span links(graph_.links + graph_.offsets[vertex], graph_.links + graph_.offsets[vertex + 1]);
      if (links.size() > kMostArcsInChain || labels_[vertex] < label) return;
      won_.clear();
      tally.arcs += links.size();
      ++tally.vertices;
      tally.farthest = std::max(tally.farthest, label);
      for (const Link<Weight>& link : links) {
        const Offer offer{label_of<Weight>(distance_of<Weight>(label) + link.weight), link.to};
        if ((offer.label | kDue) >= labels_[link.to]) continue;
        if (offer.label < limit) {
          labels_[link.to] = offer.label;
          won_.push(offer);
        } else {
          make_offers<false>({&offer, 1}, limit);
        }
      }
    }
  }

  /// If a label has fallen since it was claimed, whoever lowered it answers for the vertex.
  void give_back(std::span<const Claim> claims) {
    for (std::size_t i = 0; i < claims.size(); ++i) {
      prefetch_to_write(labels_[ahead(claims, i, kAtomicsAhead).vertex]);
      Label<Weight> label = claims[i].label;
      const std::atomic_ref atomic(labels_[claims[i].vertex]);
      if (!atomic.compare_exchange_strong(label, label | kDue, std::memory_order_relaxed)) continue;
      left_due.push(claims[i].vertex);
      tally.nearest = std::min(tally.nearest, label);
    }
  }

  Sparse<Weight> graph_;
  Label<Weight>* labels_;
  /// Vertices that this thread has claimed, before their rows are looked up.
  Pile<Offer> won_;
  Pile<Claim> claims_;
  std::array<Offer, kBatchArcs + kPieceArcs> offers_{};
};

}  // namespace warpmark::sssp
