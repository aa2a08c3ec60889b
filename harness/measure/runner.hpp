// Carries out a plan in rounds, each in a fresh worker.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "harness/measure/plan.hpp"

namespace warpmark {

class TraceFile;

struct RunSettings {
  Budget budget{};
  int device = 0;
  /// For one task in one process. By default it grows with the problem.
  std::optional<double> timeout_seconds{};
  bool measures_energy = false;
};

struct RunObserver {
  /// `done` runs from 0 to 1.
  std::function<void(double done, const std::string& activity)> progress;
  /// Called whenever one of the problem's tasks has news, while no measurement is running.
  std::function<void(const PlannedProblem&)> changed;
  /// If set, it gets a timeline of each case.
  TraceFile* trace = nullptr;
};

void run_plan(Plan& plan, const RunSettings& settings, const RunObserver& observer);

}  // namespace warpmark
