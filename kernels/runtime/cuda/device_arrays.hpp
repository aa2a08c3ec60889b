// Where each array lives under each transfer. This is the only place that knows.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "kernels/runtime/cuda/resources.hpp"
#include "kernels/runtime/transfer.hpp"

namespace warpmark::gpu {

class DeviceArrays {
 public:
  /// Without a transfer every input is resident, as `compute` needs.
  DeviceArrays(const Layout& layout, const HostArrays& given, std::optional<Transfer> transfer);

  /// Restores state, poisons outputs and scratch, starts migrating pages on the host and empties L2.
  void reset(std::byte poison, cudaStream_t stream);

  [[nodiscard]] std::size_t size() const { return device_.size(); }
  [[nodiscard]] const ArraySpec& spec(std::size_t index) const { return layout_.arrays()[index]; }
  [[nodiscard]] Bytes host(std::size_t index) const { return host_.buffers[index].bytes; }
  [[nodiscard]] Bytes device(std::size_t index) const { return device_[index].bytes; }
  [[nodiscard]] const HostArrays& host_arrays() const { return host_; }
  [[nodiscard]] double setup_seconds() const { return setup_seconds_; }

  /// Whether the array has a host side and a device side, with explicit copies between them.
  [[nodiscard]] bool is_staged(std::size_t index) const {
    return !spec(index).is_scratch() && host(index).data() != device(index).data();
  }
  /// Whether the driver may move the array's pages to the side that touches them.
  [[nodiscard]] bool migrates(std::size_t index) const {
    return (transfer_ == Transfer::managed || transfer_ == Transfer::system) && !spec(index).is_scratch() &&
           host(index).data() == device(index).data();
  }

  /// The device side, noting that the variant may write to it.
  Bytes use_on_device(std::size_t index) {
    used_on_device_[index] = true;
    return device(index);
  }
  [[nodiscard]] bool holds_result(std::size_t index) const {
    return spec(index).is_result() && used_on_device_[index];
  }

 private:
  void place(std::size_t index);
  void load_input(std::size_t index);
  void renew_migrated_arrays();

  const Layout& layout_;
  const HostArrays& given_;
  std::optional<Transfer> transfer_;
  HostArrays host_;
  std::vector<Buffer> device_;
  std::vector<bool> used_on_device_;
  Buffer cache_filler_;
  double setup_seconds_ = 0;
};

}  // namespace warpmark::gpu
