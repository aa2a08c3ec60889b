#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "harness/json.hpp"

namespace warpmark {

struct CopySamples {
  std::vector<double> seconds;
  std::size_t bytes = 0;
  std::size_t count = 0;
};
WARPMARK_JSON_FIELDS(CopySamples, seconds, bytes, count)

/// What one process found for one figure of one case.
struct Measurement {
  /// Empty if every checked answer was right.
  std::string fault;
  double error = 0;
  std::size_t ties = 0;
  Json result;

  std::vector<double> seconds;
  CopySamples h2d;
  CopySamples d2h;
  /// Of the last sample.
  std::map<std::string, double> host_stages;
  double setup_seconds = 0;
  /// The setup and the first run together.
  double first_seconds = 0;
  /// Of starting CUDA, which only a process's first GPU task pays.
  double context_seconds = 0;
  double sampling_seconds = 0;
  std::string timer;
  /// What it really ran on.
  std::string device;
  bool on_gpu = false;

  /// Positions in `seconds`.
  std::vector<std::size_t> throttled;
  /// The lowest seen; 0 if unknown.
  unsigned sm_mhz = 0;
  unsigned memory_mhz = 0;
  /// On the GPU, just after the samples.
  bool contended = false;
  unsigned other_processes = 0;
};
WARPMARK_JSON_FIELDS(Measurement, fault, error, ties, result, seconds, h2d, d2h, host_stages, setup_seconds,
                     sampling_seconds, timer, device, on_gpu, throttled, sm_mhz, memory_mhz, contended,
                     other_processes, first_seconds, context_seconds)

}  // namespace warpmark
