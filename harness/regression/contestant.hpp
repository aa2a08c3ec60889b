// A program whose cases can be timed, one fresh process at a time: a warpmark build, or any Google Benchmark
// executable.
#pragma once

#include "harness/formats/run_document.hpp"
#include "harness/names.hpp"
#include "harness/process.hpp"

namespace warpmark {

/// Says how a contestant's process ended without results.
class ContestantFailure : public std::runtime_error {
 public:
  ContestantFailure(const std::string& message, const Completed& done)
      : std::runtime_error(message), timed_out(done.timed_out), is_refusal(done.status == 2) {}
  bool timed_out;
  /// Of the arguments or the input.
  bool is_refusal;
};

class Contestant {
 public:
  /// `command` holds the program, and then the user's own arguments for it.
  explicit Contestant(Command command);

  [[nodiscard]] const std::string& program() const { return command_.words[0]; }

  /// The named cases, or else all that the arguments select.
  [[nodiscard]] std::vector<Json> measure(const Names& cases) const;

 private:
  [[nodiscard]] std::vector<Json> measure_gbench(const Names& cases) const;
  [[nodiscard]] std::vector<Json> measure_warpmark(const Names& cases) const;

  Command command_;
  bool is_gbench_ = false;
};

}  // namespace warpmark
