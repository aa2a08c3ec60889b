// What a `perfusion` request means, and the user's files behind it.
#pragma once

#include "datasets/series.hpp"
#include "harness/workload.hpp"
#include "kernels/perfusion/perfusion.hpp"

namespace warpmark::perfusion {

/// Without its signal.
Scan scan_of(const Request& request);
Supply supply_of(const Request& request);

/// Checks the files' shapes, and settles the parameters that were left to the scan.
void open_files(Request& request);

/// Null for the phantom.
const datasets::Series* input_series(const Request& request);

/// Reads or generates the signal, and any AIFs that are given. Refuses an AIF that cannot be used.
void fill_curves(const Request& request, std::span<float> signal, std::span<float> aifs);

}  // namespace warpmark::perfusion
