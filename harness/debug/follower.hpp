#pragma once

#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <thread>

#include "harness/debug/field_values.hpp"
#include "kernels/runtime/executor.hpp"

namespace warpmark {

struct StagePlace {
  std::size_t step = 0;
  std::string name;

  bool operator==(const StagePlace&) const = default;
};

/// Runs a computation on the host a stage at a time. Its thread only keeps its place: it and the caller never
/// run at once.
class Follower final : private StageWatcher {
 public:
  Follower(const Layout& layout, HostArrays given, Body body, std::byte poison);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower() override;

  /// Runs to the next such stage. False if the computation ends or gets to a later step first. Throws what
  /// the computation throws.
  bool advance_to(const StagePlace& wanted);

  /// The stages of the last advance, ending with the one at which it stopped.
  [[nodiscard]] const std::vector<StagePlace>& passed() const { return passed_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Null unless one of those stages wrote it.
  [[nodiscard]] const FieldValues* field(std::string_view name) const;

 private:
  void reached(Context& context, std::size_t step, std::string_view stage, Fields written) override;
  void run(const Body& body);
  void resume();
  void await_turn();
  void set_running(bool is_running);
  void await_running(bool is_running);

  const Layout& layout_;
  HostArrays given_;
  std::unique_ptr<Executor> executor_;
  std::vector<StagePlace> passed_;
  std::map<std::string, FieldValues, std::less<>> fields_;
  std::exception_ptr error_;
  bool has_ended_ = false;
  bool is_abandoned_ = false;
  bool is_running_ = false;
  std::mutex mutex_;
  std::condition_variable turn_changed_;
  std::thread thread_;
};

}  // namespace warpmark
