#include "harness/debug/follower.hpp"

namespace warpmark {
namespace {

/// Unwinds a computation that is no longer wanted.
struct Abandoned {};

}  // namespace

Follower::Follower(const Layout& layout, HostArrays given, Body body, std::byte poison)
    : layout_(layout), given_(std::move(given)), executor_(make_host_executor(layout, given_)) {
  executor_->reset(poison);
  executor_->watch(this);
  thread_ = std::thread(&Follower::run, this, std::move(body));
}

Follower::~Follower() {
  is_abandoned_ = true;
  while (!has_ended_) resume();
  thread_.join();
}

bool Follower::advance_to(const StagePlace& wanted) {
  passed_.clear();
  fields_.clear();
  while (!has_ended_) {
    resume();
    if (error_) std::rethrow_exception(error_);
    if (has_ended_ || passed_.back().step > wanted.step) break;
    if (passed_.back() == wanted) return true;
  }
  return false;
}

const FieldValues* Follower::field(std::string_view name) const {
  const auto found = fields_.find(name);
  return found != fields_.end() ? &found->second : nullptr;
}

void Follower::reached(Context& context, std::size_t step, std::string_view stage, Fields written) {
  passed_.push_back({step, std::string(stage)});
  for (const Field& each : written) {
    const FieldValues values(layout_.arrays()[each.array.index], context.host(each.array), each.window);
    if (values.size() == 0) continue;
    // Working memory is reused, and then no longer holds the field that it held before.
    std::erase_if(fields_, [&](const auto& entry) {
      return entry.second.element(0).data() == values.element(0).data();
    });
    fields_.insert_or_assign(std::string(each.name), values);
  }
  set_running(false);
  await_turn();
}

void Follower::run(const Body& body) {
  try {
    await_turn();
    executor_->run(body);
  } catch (...) {
    error_ = std::current_exception();
  }
  has_ended_ = true;
  set_running(false);
}

void Follower::resume() {
  set_running(true);
  await_running(false);
}

void Follower::await_turn() {
  await_running(true);
  if (is_abandoned_) throw Abandoned{};
}

void Follower::set_running(bool is_running) {
  const std::scoped_lock lock(mutex_);
  is_running_ = is_running;
  turn_changed_.notify_all();
}

void Follower::await_running(bool is_running) {
  std::unique_lock lock(mutex_);
  turn_changed_.wait(lock, [&] { return is_running_ == is_running; });
}

}  // namespace warpmark
