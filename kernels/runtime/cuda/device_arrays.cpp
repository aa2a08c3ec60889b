#include "kernels/runtime/cuda/device_arrays.hpp"

#include "kernels/runtime/stopwatch.hpp"

namespace warpmark::gpu {
namespace {

Buffer allocate_host_side(Transfer transfer, std::size_t bytes) {
  if (transfer == Transfer::pageable || transfer == Transfer::system) return allocate_pageable(bytes);
  return transfer == Transfer::managed ? allocate_managed(bytes) : allocate_pinned(bytes);
}

bool shares_one_buffer(Transfer transfer) {
  return transfer == Transfer::zero_copy || transfer == Transfer::managed || transfer == Transfer::system;
}

}  // namespace

DeviceArrays::DeviceArrays(const Layout& layout, const HostArrays& given, std::optional<Transfer> transfer)
    : layout_(layout),
      given_(given),
      transfer_(transfer),
      host_(given),
      device_(layout.arrays().size()),
      used_on_device_(layout.arrays().size()),
      cache_filler_(allocate_device(static_cast<std::size_t>(device_attribute(cudaDevAttrL2CacheSize)))) {
  const Stopwatch setup;
  for (std::size_t i = 0; i < size(); ++i) place(i);
  wait_for_device();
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

void DeviceArrays::place(std::size_t index) {
  const ArraySpec& array = spec(index);
  const Transfer transfer = transfer_.value_or(Transfer::pinned);
  const bool resident = array.role == Role::resident || (!transfer_ && array.is_read_only());
  if (array.role == Role::host_scratch) return;
  if (resident || array.is_scratch()) {
    device_[index] = allocate_device(array.bytes());
    if (resident) queue_copy(host(index), device(index), cudaMemcpyHostToDevice, nullptr);
    return;
  }
  const bool given_will_do = transfer == Transfer::pageable && array.is_read_only();
  if (!given_will_do) host_.buffers[index] = allocate_host_side(transfer, array.bytes());
  device_[index] = shares_one_buffer(transfer) ? host_.buffers[index] : allocate_device(array.bytes());
}

void DeviceArrays::reset(std::byte poison, cudaStream_t stream) {
  renew_migrated_arrays();
  for (std::size_t i = 0; i < size(); ++i) {
    const Role role = spec(i).role;
    if (role == Role::state) copy_bytes(given_.buffers[i].bytes, host(i));
    // Without a transfer, a result that the device makes is read back whole over the host side.
    if (role == Role::output && (transfer_ || !holds_result(i))) fill_bytes(host(i), poison);
    if (role == Role::state && !transfer_) {
      queue_copy(host(i), device(i), cudaMemcpyHostToDevice, stream);
    } else if (spec(i).is_scratch() || (is_staged(i) && spec(i).is_result())) {
      queue_fill(device(i), poison, stream);
    }
  }
  queue_fill(cache_filler_.bytes, poison, stream);
  wait_for(stream);
}

}  // namespace warpmark::gpu
