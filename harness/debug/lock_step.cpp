#include "harness/debug/lock_step.hpp"

#include <omp.h>

#include "harness/debug/follower.hpp"
#include "harness/measure/sampler.hpp"
#include "harness/registry.hpp"
#include "kernels/runtime/unavailable.hpp"

namespace warpmark {
namespace {

/// The same on both sides, so an element that neither has written yet is no difference.
constexpr std::byte kPoison{0xff};

/// Unwinds the variant once the verdict is known.
struct Stopped {};

class LockStep final : public StageWatcher {
 public:
  LockStep(const Layout& layout, const HostArrays& given, Body reference, std::optional<double> tolerance)
      : layout_(layout), given_(given), reference_body_(std::move(reference)), judge_(tolerance) {}

  DebugReport run(const Body& variant, Executor& executor) && {
    executor.reset(kPoison);
    executor.watch(this);
    const std::exception_ptr error = attempt([&] { executor.run(variant); });
    executor.watch(nullptr);
    if (reference_error_) std::rethrow_exception(reference_error_);
    if (!is_decided()) error ? blame_variant(error) : look_past_the_end();
    return std::move(report_);
  }

  void reached(Context& context, std::size_t step, std::string_view stage, Fields written) override {
    if (!is_decided()) {
      const std::exception_ptr error =
          attempt([&] { examine(context, {step, std::string(stage)}, written); });
      if (error) blame_variant(error);
    }
    // An exception must not leave a parallel region, so such a variant runs on unwatched.
    if (is_decided() && omp_get_level() == 0) throw Stopped{};
  }

 private:
  static std::exception_ptr attempt(const std::function<void()>& action) {
    try {
      action();
    } catch (...) {
      return std::current_exception();
    }
    return nullptr;
  }

  [[nodiscard]] bool is_decided() const { return report_.verdict != "same" || reference_error_; }

  [[nodiscard]] std::string where() const {
    return fmt::format("step {}, stage '{}'", report_.step, report_.stage);
  }

  void decide(std::string verdict, std::string message) {
    report_.verdict = std::move(verdict);
    report_.message = std::move(message);
  }

  /// A second reference runs on nudged values. How far its fields move shows what rounding can do to them.
  void start_references() {
    reference_ = std::make_unique<Follower>(layout_, given_, reference_body_, kPoison);
    HostArrays nudged = given_;
    for (std::size_t i = 0; i < layout_.arrays().size(); ++i) {
      const ArraySpec& array = layout_.arrays()[i];
      if (!array.is_given() || array.kind != ElementKind::real) continue;
      nudged.buffers[i] = allocate_pageable(array.bytes());
      const FieldValues source(array, given_.buffers[i].bytes);
      std::vector<double> values = source.read();
      judge_.note_input(values);
      judge_.nudge(values, source.epsilon());
      FieldValues(array, nudged.buffers[i].bytes).write(values);
    }
    twin_ = std::make_unique<Follower>(layout_, std::move(nudged), reference_body_, kPoison);
  }

  void examine(Context& context, const StagePlace& place, Fields written) {
    report_.step = place.step;
    report_.stage = place.name;
    if (!advance_references(place)) return;
    for (const Field& field : written) {
      const FieldValues got(layout_.arrays()[field.array.index], context.to_host(field.array), field.window);
      if (const FieldValues* expected = reference_->field(field.name)) {
        examine_field(field.name, got, *expected);
      } else {
        report_.uncompared.emplace(field.name);
      }
      if (is_decided()) return;
    }
    ++report_.compared_stages;
    report_.suspects.clear();
  }

  bool advance_references(const StagePlace& place) {
    bool has_arrived = false;
    reference_error_ = attempt([&] {
      if (!reference_) start_references();
      has_arrived = reference_->advance_to(place);
    });
    if (reference_error_) return false;
    note_suspects();
    if (!has_arrived) {
      decide("diverged", fmt::format("the variant reached {}, but the reference {} without it", where(),
                                     reference_->has_ended() ? "ended" : "left that step"));
      return false;
    }
    // Nudged values may take another path, or be refused.
    if (twin_ && (attempt([&] { has_arrived = twin_->advance_to(place); }) || !has_arrived)) twin_.reset();
    return true;
  }

  void note_suspects() {
    for (const StagePlace& place : reference_->passed()) {
      if (place.step <= report_.step && std::ranges::count(report_.suspects, place.name) == 0)
        report_.suspects.push_back(place.name);
    }
  }

  void examine_field(std::string_view name, const FieldValues& got, const FieldValues& expected) {
    if (!got.resembles(expected)) {
      const auto shape = [](const FieldValues& field) {
        return fmt::format("{} x {} {} of {} bytes", field.columns(), field.rows(),
                           field.is_real() ? "reals" : "elements", field.array().element_bytes);
      };
      return decide("diverged", fmt::format("at {} the field '{}' is {}, and the reference's is {}", where(),
                                            name, shape(got), shape(expected)));
    }
    const FieldValues* twin = twin_ ? twin_->field(name) : nullptr;
    if (twin != nullptr && !twin->resembles(expected)) twin = nullptr;
    const Mismatch mismatch =
        got.is_real() ? compare_and_hand_over(got, expected, twin) : compare_exactly(got, expected);
    report_.compared_values += got.size();
    if (mismatch.count > 0) report_difference(name, got, expected, mismatch);
  }

  Mismatch compare_and_hand_over(const FieldValues& got, const FieldValues& expected,
                                 const FieldValues* twin) {
    std::vector<double> values = got.read();
    const std::vector<double> nudged = twin != nullptr ? twin->read() : std::vector<double>();
    const double epsilon = std::max(got.epsilon(), expected.epsilon());
    const Mismatch mismatch = judge_.compare(values, expected.read(), nudged, epsilon);
    if (mismatch.count > 0 || expected.array().is_read_only()) return mismatch;
    expected.write(values);
    if (twin == nullptr) return mismatch;
    judge_.nudge(values, epsilon);
    twin->write(values);
    return mismatch;
  }

  void report_difference(std::string_view name, const FieldValues& got, const FieldValues& expected,
                         const Mismatch& mismatch) {
    const std::size_t columns = std::min(got.columns(), expected.columns());
    const FieldDifference& found = report_.difference.emplace(
        FieldDifference{.field = std::string(name),
                        .array = got.array().name,
                        .index = got.index_of(mismatch.position),
                        .column = mismatch.position % columns,
                        .row = mismatch.position / columns,
                        .value = show_element(got.array(), got.element(mismatch.position)),
                        .expected = show_element(expected.array(), expected.element(mismatch.position)),
                        .allowance = mismatch.allowance,
                        .differing = mismatch.count,
                        .elements = got.size()});
    decide("different", fmt::format("at {}, '{}' is {} at column {}, row {}, where the reference has {}",
                                    where(), name, found.value, found.column, found.row, found.expected));
  }

  void look_past_the_end() {
    if (!reference_) return;
    // No stage has an empty name, so this stops at the end or in a later step.
    reference_->advance_to({report_.step, ""});
    note_suspects();
    if (reference_->has_ended()) return;
    decide("diverged", fmt::format("the variant ended after {}, but the reference goes on to step {}",
                                   where(), reference_->passed().back().step));
  }

  void blame_variant(const std::exception_ptr& error) {
    try {
      std::rethrow_exception(error);
    } catch (const Unavailable&) {
      throw;
    } catch (const std::exception& failure) {
      decide("failed", fmt::format("the variant failed{}: {}",
                                   report_.stage.empty() ? "" : fmt::format(" at or after {}", where()),
                                   failure.what()));
    }
  }

  const Layout& layout_;
  const HostArrays& given_;
  Body reference_body_;
  RoundingJudge judge_;
  std::unique_ptr<Follower> reference_;
  std::unique_ptr<Follower> twin_;
  std::exception_ptr reference_error_;
  DebugReport report_;
};

}  // namespace

DebugReport debug_variant(const Workload& workload, const Problem& problem, const HostArrays& given,
                          const Body& variant, Executor& executor, std::optional<double> tolerance) {
  const Body reference = [&](Context& context) { find_variant(workload, kReference).run(problem, context); };
  DebugReport report = LockStep(problem.layout, given, reference, tolerance).run(variant, executor);
  if (report.verdict != "same" && report.verdict != "failed") return report;

  // A run of its own shows errors that add up. It also throws if a failure was the input's fault.
  const Expected expected = make_expected(workload, problem, given);
  if (report.verdict == "failed") return report;
  const Verdict verdict = problem.check(executor.results(), expected.arrays, workload.accuracy.tolerance);
  const std::string stages = report.stage.empty()
                                 ? "the variant names no stages"
                                 : fmt::format("{} stages and {} values agree, up to step {}",
                                               report.compared_stages, report.compared_values, report.step);
  if (verdict.fault) {
    report.verdict = "wrong";
    report.message = fmt::format("{}, and the results fail the workload's check: {}", stages, *verdict.fault);
  } else {
    report.suspects.clear();
    report.message = fmt::format("{}, and the results pass the workload's check", stages);
  }
  return report;
}

}  // namespace warpmark
