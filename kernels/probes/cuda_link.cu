// The link between host and card, and what preparing host memory for it costs.
#include "kernels/probes/device_trial.cuh"
#include "kernels/probes/host_pattern.hpp"

namespace warpmark::probes {
namespace {

using Word = std::uint32_t;
constexpr std::size_t kPage = 4096;
constexpr std::size_t kPageWords = kPage / sizeof(Word);

Buffer allocate_paged(std::size_t bytes) {
  if (gpu::device_attribute(cudaDevAttrConcurrentManagedAccess) == 0) {
    throw Unavailable("this GPU cannot page managed memory on demand");
  }
  // Paging on a nearly full card thrashes.
  claim_device_memory(bytes);
  return gpu::allocate_managed(bytes);
}

class LinkTransfer final : public DeviceTrial {
 public:
  LinkTransfer(HostMemory memory, Direction direction, std::size_t bytes, std::uint64_t salt)
      : memory_(memory),
        bytes_(bytes),
        sends_(direction != Direction::d2h),
        fetches_(direction != Direction::h2d),
        salt_(salt),
        fetched_salt_(salt) {
    if (sends_) sent_.device = claim_device_memory(bytes);
    if (fetches_ && memory != HostMemory::managed) fetched_.device = claim_device_memory(bytes);
    if (memory != HostMemory::managed) place_host_sides();
  }

  void prepare() override {
    // The driver remembers pages that bounce, and stops moving them.
    if (memory_ == HostMemory::managed) {
      place_host_sides();
      unfetched_pages_ = divide_up(fetched_.host.bytes.size(), kPage);
    }
    if (sends_) clear(sent_.device);
    // New values take the place of poisoning the host's side.
    if (fetches_)
      write_on_device<Word>(memory_ == HostMemory::managed ? fetched_.host : fetched_.device,
                            ++fetched_salt_);
  }

  void run() override {
    if (memory_ == HostMemory::zero_copy) {
      const Move in{data_of<Word>(sent_.host), data_of<Word>(sent_.device)};
      const Move out{data_of<Word>(fetched_.device), data_of<Word>(fetched_.host)};
      queue_moves(sends_ ? in : out, sends_ && fetches_ ? out : Move{}, bytes_, stream());
    } else if (memory_ == HostMemory::managed) {
      if (sends_) queue_moves({data_of<Word>(sent_.host), data_of<Word>(sent_.device)}, {}, bytes_, stream());
      fetch_pages();
    } else {
      copy_explicitly();
    }
    if (sends_ || memory_ == HostMemory::zero_copy) finish();
  }

  std::uint64_t count_errors() override {
    const std::uint64_t errors =
        unfetched_pages_ + (sends_ ? count_strays_on_device<Word>(sent_.device, salt_) : 0);
    // A buffer that the host had read would be in its caches, which slows the next transfer into it.
    const bool is_mapped = fetches_ && (memory_ == HostMemory::pinned || memory_ == HostMemory::zero_copy);
    return errors + (is_mapped ? count_strays_on_device<Word>(fetched_.host, fetched_salt_)
                               : count_strays<Word>(fetched_.host.bytes, fetched_salt_));
  }

 private:
  struct Ends {
    Buffer host;
    Buffer device;
  };

  void place_host_sides() {
    const auto allocate = memory_ == HostMemory::pageable  ? allocate_pageable
                          : memory_ == HostMemory::managed ? allocate_paged
                                                           : gpu::allocate_pinned;
    sent_.host = fetched_.host = {};
    if (sends_) sent_.host = allocate(bytes_);
    if (fetches_) fetched_.host = allocate(bytes_);
    write_pattern<Word>(sent_.host.bytes, salt_);
    if (memory_ == HostMemory::pageable) write_pattern<Word>(fetched_.host.bytes, salt_);
  }

  /// Reading one word of a page brings all of it home.
  void fetch_pages() {
    const std::span<const Word> words = elements_of<const Word>(fetched_.host.bytes);
    for (std::size_t i = 0; i < words.size(); i += kPageWords) {
      unfetched_pages_ -= words[i] == pattern<Word>(i, fetched_salt_) ? 1 : 0;
    }
  }

  void copy_explicitly() {
    const auto send = [&] {
      return cudaMemcpyAsync(sent_.device.bytes.data(), sent_.host.bytes.data(), bytes_,
                             cudaMemcpyHostToDevice, stream());
    };
    const auto fetch = [&] {
      const cudaError_t queued = cudaMemcpyAsync(fetched_.host.bytes.data(), fetched_.device.bytes.data(),
                                                 bytes_, cudaMemcpyDeviceToHost, other_stream_.get());
      return queued != cudaSuccess ? queued : cudaStreamSynchronize(other_stream_.get());
    };
    cudaError_t sending = cudaSuccess;
    cudaError_t fetching = cudaSuccess;
    if (memory_ == HostMemory::pageable && sends_ && fetches_) {
      // A pageable copy holds its thread, so two at once need two threads.
#pragma omp parallel for schedule(static, 1) num_threads(2)
      for (int side = 0; side < 2; ++side) {
        cudaSetDevice(device_);
        side == 0 ? sending = send() : fetching = fetch();
      }
    } else {
      if (sends_) sending = send();
      if (fetches_) fetching = fetch();
    }
    gpu::check(sending, "copying to the device");
    gpu::check(fetching, "copying from the device");
  }

  HostMemory memory_;
  std::size_t bytes_;
  bool sends_;
  bool fetches_;
  std::uint64_t salt_;
  std::uint64_t fetched_salt_;
  std::uint64_t unfetched_pages_ = 0;
  int device_ = gpu::current_device();
  Ends sent_;
  Ends fetched_;
  gpu::OwnedStream other_stream_;
};

class PageLocking final : public Trial {
 public:
  PageLocking(Locking locking, std::size_t bytes) : bytes_(bytes) {
    if (locking == Locking::allocate) return;
    existing_ = allocate_pageable(bytes);
    write_pattern<Word>(existing_.bytes, 0);
  }

  void prepare() override { locked_ = {}; }

  void run() override {
    if (existing_.bytes.empty()) {
      locked_ = gpu::allocate_pinned(bytes_);
      return;
    }
    gpu::check(cudaHostRegister(existing_.bytes.data(), bytes_, cudaHostRegisterDefault), "locking pages");
    locked_ = {existing_.bytes, {existing_.bytes.data(), cudaHostUnregister}};
  }

  std::uint64_t count_errors() override {
    if (locked_.bytes.empty()) return 1;
    cudaPointerAttributes last_byte{};
    gpu::check(cudaPointerGetAttributes(&last_byte, &locked_.bytes.back()), "asking about a page");
    return last_byte.type == cudaMemoryTypeHost ? 0 : 1;
  }

 private:
  std::size_t bytes_;
  Buffer existing_;
  Buffer locked_;
};

__global__ void mark_pages(Word* words, std::size_t pages) {
  if (const std::size_t page = thread_number(); page < pages) ++words[page * kPageWords];
}

class PageBouncing final : public DeviceTrial {
 public:
  PageBouncing(std::size_t bytes, unsigned round_trips) : pages_(bytes / kPage), round_trips_(round_trips) {}

  void prepare() override {
    memory_ = {};
    memory_ = allocate_paged(pages_ * kPage);
    for (std::size_t page = 0; page < pages_; ++page) mark(page) = 0;
  }

  void run() override {
    for (unsigned trip = 0; trip < round_trips_; ++trip) {
      mark_pages<<<blocks_for(pages_), kThreads, 0, stream()>>>(data_of<Word>(memory_), pages_);
      finish();
      for (std::size_t page = 0; page < pages_; ++page) ++mark(page);
    }
  }

  std::uint64_t count_errors() override {
    std::uint64_t errors = 0;
    for (std::size_t page = 0; page < pages_; ++page) errors += mark(page) == 2 * round_trips_ ? 0 : 1;
    return errors;
  }

 private:
  Word& mark(std::size_t page) { return data_of<Word>(memory_)[page * kPageWords]; }

  std::size_t pages_;
  unsigned round_trips_;
  Buffer memory_;
};

}  // namespace

TrialPointer link_transfer(HostMemory memory, Direction direction, std::size_t bytes, std::uint64_t salt) {
  return std::make_unique<LinkTransfer>(memory, direction, bytes, salt);
}

TrialPointer page_locking(Locking locking, std::size_t bytes) {
  return std::make_unique<PageLocking>(locking, bytes);
}

TrialPointer page_bouncing(std::size_t bytes, unsigned round_trips) {
  return std::make_unique<PageBouncing>(bytes, round_trips);
}

}  // namespace warpmark::probes
