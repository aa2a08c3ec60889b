// Runs a GPU variant end to end under one transfer.
#include <algorithm>
#include <array>
#include <stdexcept>

#include "kernels/runtime/copy_meter.hpp"
#include "kernels/runtime/device_executor.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

/// Items `first` up to `last`.
struct Chunk {
  std::size_t first = 0;
  std::size_t last = 0;
};

std::size_t items_per_chunk(const Layout& layout) {
  // Below this size the calls for a chunk cost more than its overlap saves.
  constexpr std::size_t kLeastChunkBytes = std::size_t{4} << 20;
  constexpr std::size_t kMostChunks = 32;
  // Keeps the chunks of fine-grained arrays aligned for vector loads.
  constexpr std::size_t kItemAlignment = 256;
  const std::size_t chunks = std::clamp<std::size_t>(layout.bytes() / kLeastChunkBytes, 2, kMostChunks);
  const std::size_t items = divide_up(layout.items(), chunks);
  return items > kItemAlignment ? round_up(items, kItemAlignment) : items;
}

/// Reading one byte of each page brings all of a migrated array home.
void touch_pages(Bytes bytes) {
  constexpr std::size_t kPage = 4096;
  const volatile std::byte* memory = bytes.data();
  for (std::size_t offset = 0; offset < bytes.size(); offset += kPage) {
    [[maybe_unused]] const std::byte value = memory[offset];
  }
}

class TransferExecutor final : public DeviceExecutor {
 public:
  TransferExecutor(const Layout& layout, const HostArrays& given, Transfer transfer, ProgrammingModel model)
      : DeviceExecutor(layout, given, transfer, model),
        items_(layout.items()),
        overlapped_(transfer == Transfer::overlapped) {
    if (overlapped_ && items_ == 0) throw std::logic_error("`overlapped` needs a problem that splits");
    chunk_items_ = overlapped_ ? items_per_chunk(layout) : items_;
  }

  void reset(std::byte poison) override { arrays_.reset(poison); }

  void time_copies(bool enabled) override {
    h2d_.set_timed(enabled);
    d2h_.set_timed(enabled);
  }

  Timing run(const Body& body) override {
    const Stopwatch wall;
    if (overlapped_) {
      run_pipeline(body);
    } else {
      run_whole(body);
    }
    const double seconds = wall.seconds();
    return {.seconds = seconds, .h2d = h2d_.take(), .d2h = d2h_.take()};
  }

  const HostArrays& results() override { return arrays_.host_arrays(); }

 private:
  Queue& queue_for_work() override { return *queue_; }

  void run_whole(const Body& body) {
    chunk_ = {0, items_};
    send_inputs(*queue_);
    // The variant may use streams of its own, which nothing orders after these copies or before the next.
    queue_->wait();
    call(body);
    backend_.wait_for_device();
    fetch_results(*queue_);
    queue_->wait();
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      if (arrays_.migrates(i) && arrays_.holds_result(i)) touch_pages(arrays_.host(i));
    }
  }

  /// One stream uploads, one downloads, and chunks alternate between the others so that the tail of one
  /// chunk's kernels overlaps the start of the next.
  void run_pipeline(const Body& body) {
    for (std::size_t first = 0, turn = 0; first < items_; first += chunk_items_, ++turn) {
      chunk_ = {first, std::min(items_, first + chunk_items_)};
      queue_ = compute_queues_[turn % compute_queues_.size()].get();
      send_inputs(*upload_queue_);
      handover_->order(*upload_queue_, *queue_);
      call(body);
      handover_->order(*queue_, *download_queue_);
      fetch_results(*download_queue_);
    }
    backend_.wait_for_device();
  }

  void send_inputs(Queue& queue) {
    const TraceRange range("send inputs");
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const ArraySpec& array = arrays_.spec(i);
      if (!array.is_given() || array.role == Role::resident || !arrays_.is_staged(i)) continue;
      // The previous chunk has already sent this one's start, as its halo.
      const std::size_t sent = chunk_.first == 0 ? 0 : halo_bytes(i);
      const Bytes fresh = in_chunk(i, arrays_.host(i)).subspan(sent);
      if (!fresh.empty()) h2d_.copy(fresh, in_chunk(i, arrays_.device(i)).subspan(sent), queue);
    }
  }

  void fetch_results(Queue& queue) {
    const TraceRange range("fetch results");
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const bool complete = arrays_.spec(i).bytes_per_item != 0 || chunk_.last == items_;
      if (complete && arrays_.holds_result(i)) fetch(i, queue);
    }
  }

  void fetch(std::size_t index, Queue& queue) {
    if (!arrays_.prepare_copy(index, Direction::to_host)) return;
    d2h_.copy(in_chunk(index, arrays_.device(index)), host_view(index), queue);
  }

  /// An array that does not split is all halo.
  [[nodiscard]] std::size_t halo_bytes(std::size_t index) const {
    return arrays_.spec(index).bytes() - items_ * arrays_.spec(index).bytes_per_item;
  }

  [[nodiscard]] Bytes in_chunk(std::size_t index, Bytes whole) const {
    if (whole.empty()) return whole;
    const std::size_t step = arrays_.spec(index).bytes_per_item;
    return whole.subspan(chunk_.first * step, (chunk_.last - chunk_.first) * step + halo_bytes(index));
  }

  Bytes compute_view(std::size_t index) override { return in_chunk(index, arrays_.use_on_device(index)); }
  Bytes host_view(std::size_t index) override { return in_chunk(index, arrays_.use_on_host(index)); }

  void download(std::size_t index) override {
    fetch(index, *queue_);
    queue_->wait();
  }

  void upload(std::size_t index) override {
    if (!arrays_.prepare_copy(index, Direction::to_device)) return;
    h2d_.copy(host_view(index), in_chunk(index, arrays_.device(index)), *queue_);
  }

  /// The host must not touch what queued work is still using.
  void begin_stage() override { queue_->wait(); }

  std::size_t items_;
  bool overlapped_;
  std::size_t chunk_items_ = 0;
  Chunk chunk_;
  std::unique_ptr<Queue> upload_queue_ = backend_.make_queue();
  std::unique_ptr<Queue> download_queue_ = backend_.make_queue();
  std::array<std::unique_ptr<Queue>, 2> compute_queues_{backend_.make_work_queue(),
                                                        backend_.make_work_queue()};
  Queue* queue_ = compute_queues_[0].get();
  std::unique_ptr<Mark> handover_ = backend_.make_mark(false);
  CopyMeter h2d_{backend_, Direction::to_device};
  CopyMeter d2h_{backend_, Direction::to_host};
};

}  // namespace

std::unique_ptr<Executor> make_transfer_executor(const Layout& layout, const HostArrays& given,
                                                 Transfer transfer, ProgrammingModel model) {
  return std::make_unique<TransferExecutor>(layout, given, transfer, model);
}

}  // namespace warpmark
