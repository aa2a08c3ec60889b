#include "kernels/runtime/device_arrays.hpp"

#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

bool shares_one_buffer(Transfer transfer) {
  return transfer == Transfer::zero_copy || transfer == Transfer::managed || transfer == Transfer::system;
}

}  // namespace

DeviceArrays::DeviceArrays(Backend& backend, const Layout& layout, const HostArrays& given,
                           std::optional<Transfer> transfer)
    : backend_(backend),
      queue_(backend.make_queue()),
      layout_(layout),
      given_(given),
      transfer_(transfer),
      host_(given),
      device_(layout.arrays().size()),
      used_on_device_(layout.arrays().size()),
      uploaded_(layout.arrays().size()),
      cache_filler_(backend.cache_filler()) {
  const Stopwatch setup;
  for (std::size_t i = 0; i < size(); ++i) place(i);
  queue_->wait();
  setup_seconds_ = setup.seconds();

  for (std::size_t i = 0; i < size(); ++i) load_input(i);
}

/// `total` starts with the input already in the transfer's kind of memory, so this is part of no figure.
void DeviceArrays::load_input(std::size_t index) {
  const Bytes source = given_.buffers[index].bytes;
  if (spec(index).is_read_only() && host(index).data() != source.data()) copy_bytes(source, host(index));
}

/// Moving the pages back to the host would not do: the driver remembers pages that bounce, and pins them
/// there as if they were zero-copy.
void DeviceArrays::renew_migrated_arrays() {
  std::vector<std::size_t> migrated;
  for (std::size_t i = 0; i < size(); ++i) {
    if (!migrates(i)) continue;
    migrated.push_back(i);
    host_.buffers[i] = device_[i] = {};
  }
  for (const std::size_t i : migrated) {
    place(i);
    load_input(i);
  }
}

Buffer DeviceArrays::allocate_host_side(Transfer transfer, std::size_t bytes) {
  if (transfer == Transfer::pageable || transfer == Transfer::system) return allocate_pageable(bytes);
  return backend_.allocate(transfer == Transfer::managed ? Memory::managed : Memory::pinned, bytes);
}

void DeviceArrays::place(std::size_t index) {
  const ArraySpec& array = spec(index);
  const Transfer transfer = transfer_.value_or(Transfer::pinned);
  const bool resident = array.role == Role::resident || (!transfer_ && array.is_read_only());
  if (array.is_scratch()) {
    host_.buffers[index] = {};
    return;
  }
  if (resident) {
    device_[index] = backend_.allocate(Memory::device, array.bytes());
    queue_->copy(host(index), device(index), Direction::to_device);
    return;
  }
  const bool given_will_do = transfer == Transfer::pageable && array.is_read_only();
  if (!given_will_do) host_.buffers[index] = allocate_host_side(transfer, array.bytes());
  device_[index] =
      shares_one_buffer(transfer) ? host_.buffers[index] : backend_.allocate(Memory::device, array.bytes());
}

Bytes DeviceArrays::use_on_device(std::size_t index) {
  if (!used_on_device_[index] && spec(index).is_scratch() && is_staged(index)) {
    const Stopwatch setup;
    device_[index] = backend_.allocate(Memory::device, spec(index).bytes());
    queue_->fill(device(index), poison_);
    queue_->wait();
    setup_seconds_ += setup.seconds();
  }
  used_on_device_[index] = true;
  return device(index);
}

Bytes DeviceArrays::use_on_host(std::size_t index) {
  if (spec(index).is_scratch() && !host_.buffers[index].owner) {
    const Stopwatch setup;
    const bool is_pageable = transfer_ == Transfer::pageable || transfer_ == Transfer::system;
    host_.buffers[index] =
        allocate_host_side(is_pageable ? Transfer::pageable : Transfer::pinned, spec(index).bytes());
    fill_bytes(host(index), poison_);
    setup_seconds_ += setup.seconds();
  }
  return host(index);
}

bool DeviceArrays::prepare_copy(std::size_t index, Direction direction) {
  if (!is_staged(index) || (direction == Direction::to_host && spec(index).is_read_only())) return false;
  if (direction == Direction::to_device) uploaded_[index] = true;
  if (spec(index).is_scratch()) use_on_device(index);
  use_on_host(index);
  return true;
}

void DeviceArrays::reset(std::byte poison) {
  poison_ = poison;
  renew_migrated_arrays();
  for (std::size_t i = 0; i < size(); ++i) {
    const Role role = spec(i).role;
    if (role == Role::state) copy_bytes(given_.buffers[i].bytes, host(i));
    // Without a transfer, a result that the device makes is read back whole over the host side.
    const bool is_overwritten = !transfer_ && holds_result(i) && !uploaded_[i];
    if (!spec(i).is_given() && !is_overwritten) fill_bytes(host(i), poison);
    if (role == Role::state && !transfer_) {
      queue_->copy(host(i), device(i), Direction::to_device);
    } else if (is_staged(i) && !spec(i).is_read_only()) {
      queue_->fill(device(i), poison);
    }
  }
  queue_->fill(cache_filler_.bytes, poison);
  queue_->wait();
}

}  // namespace warpmark
