// Where each array lives under each transfer. This is the only place that knows.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/transfer.hpp"

namespace warpmark {

class DeviceArrays {
 public:
  /// Without a transfer every input is resident, as `compute` needs.
  DeviceArrays(Backend& backend, const Layout& layout, const HostArrays& given,
               std::optional<Transfer> transfer);

  /// Restores state, poisons outputs and scratch, starts migrating pages on the host and empties L2.
  void reset(std::byte poison);

  [[nodiscard]] std::size_t size() const { return device_.size(); }
  [[nodiscard]] const ArraySpec& spec(std::size_t index) const { return layout_.arrays()[index]; }
  [[nodiscard]] Bytes host(std::size_t index) const { return host_.buffers[index].bytes; }
  [[nodiscard]] Bytes device(std::size_t index) const { return device_[index].bytes; }
  [[nodiscard]] const HostArrays& host_arrays() const { return host_; }
  /// The time spent on allocation since the last call.
  double take_setup_seconds() { return std::exchange(setup_seconds_, 0); }
  [[nodiscard]] bool are_changed_by_a_run() const { return layout_.has_state() || pages_migrate(); }

  /// Whether the array has a host side and a device side, with explicit copies between them.
  [[nodiscard]] bool is_staged(std::size_t index) const {
    return spec(index).is_scratch() ? spec(index).role != Role::host_scratch
                                    : host(index).data() != device(index).data();
  }
  /// Whether the driver may move the array's pages to the side that touches them.
  [[nodiscard]] bool migrates(std::size_t index) const {
    return pages_migrate() && !spec(index).is_scratch() && !is_staged(index);
  }

  // Each side of a scratch array comes into being at the first of these calls that needs it.

  /// The device side, noting that the variant may write to it.
  Bytes use_on_device(std::size_t index);
  Bytes use_on_host(std::size_t index);
  /// Makes both sides ready for a copy in mid-run. False if there is nothing to copy.
  bool prepare_copy(std::size_t index, Direction direction);

  [[nodiscard]] bool holds_result(std::size_t index) const {
    return spec(index).is_result() && used_on_device_[index];
  }

 private:
  [[nodiscard]] bool pages_migrate() const {
    return transfer_ == Transfer::managed || transfer_ == Transfer::system;
  }
  Buffer allocate_host_side(Transfer transfer, std::size_t bytes);
  void place(std::size_t index);
  void load_input(std::size_t index);
  void renew_migrated_arrays();

  Backend& backend_;
  std::unique_ptr<Queue> queue_;
  const Layout& layout_;
  const HostArrays& given_;
  std::optional<Transfer> transfer_;
  HostArrays host_;
  std::vector<Buffer> device_;
  std::vector<bool> used_on_device_;
  std::vector<bool> uploaded_;
  Buffer cache_filler_;
  std::byte poison_{0xff};
  double setup_seconds_ = 0;
};

}  // namespace warpmark
