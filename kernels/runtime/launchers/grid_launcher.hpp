// What the launchers of all devices share: the grid of a loop, and the end of a minimum.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/launchers/grid.h"

namespace warpmark {

class GridLauncher : public Launcher {
 protected:
  static constexpr Index kMostTiles = std::numeric_limits<int>::max();

  GridLauncher(Backend& backend, QueueSource queue, Index most_groups = kMostTiles)
      : queue_(std::move(queue)), backend_(backend), most_groups_(most_groups) {}

  /// Queues a body over a grid.
  virtual void run(std::string_view body, const void* arguments, std::size_t bytes, const LoopGrid& grid) = 0;

  QueueSource queue_;

 private:
  /// Two rows in a tile let a stencil share cache lines, and a narrow loop fills its tiles with rows.
  static LoopGrid grid_for(LoopExtent extent, Index most_groups) {
    const auto needed = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(extent.columns)));
    const Index width = extent.rows == 1 ? WARPMARK_LANES : std::min<Index>(WARPMARK_LANES / 2, needed);
    const Index tiles_per_row = divide_up(extent.columns, width);
    const Index tiles = tiles_per_row * divide_up(extent.rows, WARPMARK_LANES / width);
    if (tiles > kMostTiles) throw std::length_error("a loop has too many elements for one launch");
    return {.columns = extent.columns,
            .rows = extent.rows,
            .least = nullptr,
            .width_bits = static_cast<unsigned>(std::countr_zero(static_cast<std::size_t>(width))),
            .tiles_per_row = static_cast<unsigned>(tiles_per_row),
            .tiles = static_cast<unsigned>(tiles),
            .groups = static_cast<unsigned>(std::min(tiles, most_groups))};
  }

  void launch(std::string_view body, const void* arguments, std::size_t bytes, LoopExtent extent) final {
    run(body, arguments, bytes, grid_for(extent, most_groups_));
  }

  /// The host needs the answer anyway, so it takes the last step, and no model needs atomics or a second
  /// loop.
  double minimise(std::string_view body, const void* arguments, std::size_t bytes, LoopExtent extent) final {
    constexpr Index kMostPartials = 2048;
    if (!partials_.owner) {
      const Stopwatch allocating;
      partials_ = backend_.allocate(Memory::device, kMostPartials * sizeof(double));
      fetched_ = backend_.allocate(Memory::pinned, kMostPartials * sizeof(double));
      setup_seconds_ += allocating.seconds();
    }
    LoopGrid grid = grid_for(extent, std::min(kMostPartials, most_groups_));
    grid.least = elements_of<double>(partials_.bytes).data();
    run(body, arguments, bytes, grid);
    Queue& queue = queue_();
    queue.copy(partials_.bytes.first(grid.groups * sizeof(double)), fetched_.bytes, Direction::to_host);
    queue.wait();
    return *std::ranges::min_element(elements_of<double>(fetched_.bytes).first(grid.groups));
  }

  Backend& backend_;
  Index most_groups_;
  Buffer partials_;
  Buffer fetched_;
};

}  // namespace warpmark
