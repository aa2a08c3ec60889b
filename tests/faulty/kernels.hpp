#pragma once

#include <span>

#include "kernels/runtime/portability.hpp"

namespace warpmark::faulty {

/// Adds 1 to each value, and takes `microseconds` by the card's own clock.
void add_one(std::span<float> values, double microseconds, Stream stream);
void write_to_null(Stream stream);

void add_one_and_wait(std::span<float> values, double microseconds, Stream stream);
void add_one_with_allocation(std::span<float> values, double microseconds, Stream stream);
void add_one_on_own_stream(std::span<float> values, double microseconds, bool waits);
void allocate_too_much();

}  // namespace warpmark::faulty
