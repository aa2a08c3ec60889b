#include "harness/measure/break_even.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "harness/analysis/case_records.hpp"
#include "harness/analysis/crossing.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/formats/run_document.hpp"
#include "harness/registry.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

constexpr double kStride = 4;
constexpr std::array kCalls{Call::steady, Call::first};

/// What follows the problem in a case's name.
std::string way_of(const PlannedProblem& planned, const Case& each) {
  return each.name.substr(planned.name.size());
}

double median_of(const Task& task, double Measurement::* figure) {
  std::vector<double> values(task.processes.size());
  std::ranges::transform(task.processes, values.begin(), figure);
  return median(values);
}

/// With its setup, in a process that has already started its side.
double first_run_seconds(const Task& task) { return median_of(task, &Measurement::first_seconds); }

/// What a first call costs in a fresh process beyond what it costs in a used one: the context, and loading
/// kernels and libraries.
double start_seconds(const Task& in_fresh_process, const Task& next) {
  return median_of(in_fresh_process, &Measurement::context_seconds) +
         std::max(first_run_seconds(in_fresh_process) - first_run_seconds(next), 0.0);
}

/// One GPU case, followed through the sizes.
struct Contender {
  std::string way;
  std::string variant;
  Transfer transfer;
  /// Not so for OpenCL on a CPU.
  bool on_gpu;
  /// Without the cost of starting, which `points` adds.
  std::map<std::int64_t, SizePoint> sizes{};
  double start_seconds = 0;
  /// Why it was not taken further.
  std::string limit{};

  [[nodiscard]] std::vector<SizePoint> points() const {
    std::vector<SizePoint> all;
    all.reserve(sizes.size());
    for (const auto& [size, point] : sizes) all.push_back(point);
    for (SizePoint& point : all) point.first_call += start_seconds;
    return all;
  }

  /// It has won both ways at the two largest sizes.
  [[nodiscard]] bool is_settled() const {
    return std::ranges::all_of(kCalls, [&](Call call) {
      return find_crossing(points(), call).value_or(sizes.size()) + 2 <= sizes.size();
    });
  }
};

/// For each size, the cases to measure there.
using Wanted = std::map<std::int64_t, std::set<std::string>>;

class Search {
 public:
  Search(const PlannedProblem& usual, const SizeLine& line, const Gpu& gpu, const SearchSettings& settings)
      : usual_(usual), line_(line), gpu_(gpu), settings_(settings) {
    for (const Case& each : usual.cases) {
      const Task& task = usual.tasks[each.total];
      if (!is_timed(task) || !is_timed(usual.tasks[each.compute]) || task.variant->name == kReference)
        continue;
      if (task.transfer) {
        contenders_.push_back(
            {way_of(usual, each), task.variant->name, *task.transfer, task.processes.front().on_gpu});
      } else {
        baselines_.push_back(way_of(usual, each));
      }
    }
  }

  SearchResult run() && {
    if (contenders_.empty() || baselines_.empty()) return {};
    note(line_.usual(), usual_);
    go_down();
    time_starts();
    go_up();
    // Each pass halves the logarithm of the gap, from fourfold to 19%.
    for (int pass = 0; pass < 3; ++pass) narrow_gaps();
    for (const Contender& each : contenders_) {
      result_.break_even.push_back(describe(each));
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string name_at(std::int64_t size) const {
    return problem_name(*usual_.workload, line_.request_at(size), "");
  }

  [[nodiscard]] std::set<std::string> ways(auto&& is_wanted) const {
    std::set<std::string> found;
    for (const Contender& each : contenders_) {
      if (is_wanted(each)) found.insert(each.way);
    }
    return found;
  }

  [[nodiscard]] Plan plan(const Names& cases) const {
    // In a suite, what does not fit is skipped and not refused.
    return make_plan({.suite = "full", .cases = cases}, [&] { return gpu_; });
  }

  void carry_out(Plan& planned) const {
    run_plan(planned, settings_.run,
             {[&](double /*done*/, const std::string& activity) { settings_.progress(activity); },
              [](const PlannedProblem& /*problem*/) {}});
  }

  void measure(const Wanted& wanted) {
    Names cases;
    for (const auto& [size, gpu_ways] : wanted) {
      for (const std::string& way : baselines_) {
        if (size <= line_.usual() || !outclassed_.contains(way)) cases.push_back(name_at(size) + way);
      }
      for (const std::string& way : gpu_ways) cases.push_back(name_at(size) + way);
    }
    if (cases.empty()) return;
    Plan planned = plan(cases);
    carry_out(planned);
    auto size = wanted.begin();
    for (const PlannedProblem& problem : planned.problems) {
      note((size++)->first, problem);
      keep_broken(problem);
    }
  }

  void note(std::int64_t size, const PlannedProblem& planned) {
    SizePoint point{.bytes = static_cast<double>(planned.problem->layout.bytes()), .params = {}};
    for (const std::string& name : line_.varied()) point.params[name] = planned.request.params[name];
    point.cpu = point.cpu_first_call = std::numeric_limits<double>::infinity();
    for (const Task& task : planned.tasks) {
      if (task.variant->on_gpu || !is_timed(task)) continue;
      point.cpu = std::min(point.cpu, median(task.medians()));
      point.cpu_first_call = std::min(point.cpu_first_call, first_run_seconds(task));
    }
    for (const Case& each : planned.cases) {
      const Task& total = planned.tasks[each.total];
      const Task& compute = planned.tasks[each.compute];
      const auto contender = std::ranges::find(contenders_, way_of(planned, each), &Contender::way);
      if (contender == contenders_.end()) {
        // A baseline that is far behind here, as one thread is, will not lead at a larger size.
        if (size >= line_.usual() && is_timed(total) && median(total.medians()) > 2 * point.cpu)
          outclassed_.insert(way_of(planned, each));
      } else if (is_timed(total) && is_timed(compute) && std::isfinite(point.cpu)) {
        point.total = median(total.medians());
        point.compute = median(compute.medians());
        point.first_call = first_run_seconds(total);
        contender->sizes[size] = point;
      } else if (size > line_.usual()) {
        contender->limit = total.status == Status::skipped ? "memory" : "failure";
      }
    }
  }

  /// Small sizes are cheap, so they all share their rounds.
  void go_down() {
    constexpr double kLeastBytes = 1000;
    Wanted wanted;
    for (std::int64_t size = line_.usual(); line_.bytes_at(size) > kLeastBytes;) {
      const std::optional<std::int64_t> next = line_.step(size, 1 / kStride);
      // What is left of the bytes then hardly depends on the size.
      if (!next || line_.bytes_at(*next) > 0.75 * line_.bytes_at(size).value_or(0)) break;
      size = *next;
      wanted[size] = ways([](const Contender& /*each*/) { return true; });
    }
    measure(wanted);
  }

  void time_starts() {
    std::map<std::string, double> starts;
    for (Contender& each : contenders_) {
      if (starts[each.variant] == 0) {
        Plan alone = plan({name_at(each.sizes.begin()->first) + each.way});
        carry_out(alone);
        keep_broken(alone.problems.front());
        // `compute` comes first in each process, so it is the task that pays.
        const std::vector<Task>& tasks = alone.problems.front().tasks;
        if (std::ranges::all_of(tasks, is_timed)) starts[each.variant] = start_seconds(tasks[0], tasks[1]);
      }
      each.start_seconds = starts[each.variant];
    }
    std::erase_if(contenders_, [](const Contender& each) { return each.start_seconds == 0; });
  }

  void keep_broken(const PlannedProblem& problem) {
    std::ranges::copy_if(case_records(problem), std::back_inserter(result_.broken), is_broken);
  }

  void go_up() {
    const auto is_open = [](const Contender& each) { return each.limit.empty() && !each.is_settled(); };
    const auto end_with = [&](const char* limit) {
      for (Contender& each : contenders_) {
        if (is_open(each)) each.limit = limit;
      }
    };
    double last_seconds = 0;
    for (std::int64_t size = line_.usual(); !ways(is_open).empty();) {
      // A last, shorter stride gets closer to what fits.
      std::optional<std::int64_t> next = line_.step(size, kStride);
      if (!next) return end_with("parameters");
      if (!fits(*next)) next = line_.step(size, kStride / 2);
      if (!next || !fits(*next)) return end_with("memory");
      if (clock_.seconds() + growth(size, *next) * last_seconds > settings_.budget_seconds)
        return end_with("time");
      size = *next;
      const Stopwatch step;
      measure({{size, ways(is_open)}});
      last_seconds = step.seconds();
    }
  }

  /// The shared input and expected output, the worker's copy and its page-locked one are all held at once.
  [[nodiscard]] bool fits(std::int64_t size) const {
    const auto problem = usual_.workload->make(line_.request_at(size));
    const Layout& layout = problem->layout;
    return !(gpu_.info && gpu_.why_no_room(layout)) &&
           !why_no_host_memory(static_cast<double>(2 * layout.bytes() + layout.host_bytes()));
  }

  /// Of the time that measuring takes, about half of which does not grow at all.
  [[nodiscard]] double growth(std::int64_t from, std::int64_t to) const {
    const Work before = usual_.workload->make(line_.request_at(from))->work();
    const Work after = usual_.workload->make(line_.request_at(to))->work();
    return (1 + (after.bytes + after.operations) / std::max(before.bytes + before.operations, 1.0)) / 2;
  }

  void narrow_gaps() {
    Wanted wanted;
    for (const Contender& each : contenders_) {
      for (const Call call : kCalls) {
        const std::size_t crossing = find_crossing(each.points(), call).value_or(0);
        if (crossing == 0) continue;
        const auto wins = std::next(each.sizes.begin(), static_cast<std::ptrdiff_t>(crossing));
        const std::int64_t loses = std::prev(wins)->first;
        const std::int64_t middle = std::llround(std::sqrt(loses) * std::sqrt(wins->first));
        const bool has_time = middle < line_.usual() || clock_.seconds() < settings_.budget_seconds;
        if (middle > loses && middle < wins->first && has_time && line_.bytes_at(middle))
          wanted[middle].insert(each.way);
      }
    }
    measure(wanted);
  }

  [[nodiscard]] Json describe(const Contender& each) const {
    const std::vector<SizePoint> points = each.points();
    const auto crossing = [&](Call call) -> Json {
      const std::optional<std::size_t> first = find_crossing(points, call);
      if (!first) return nullptr;
      return {{"bytes", points[*first].bytes},
              {"params", points[*first].params},
              {"at_smallest", *first == 0},
              {"loses_at_bytes", *first == 0 ? Json() : Json(points[*first - 1].bytes)}};
    };
    Request fixed = usual_.request;
    for (const std::string& name : line_.varied()) fixed.params.erase(name);
    const SizePoint& usual = points[std::distance(each.sizes.begin(), each.sizes.find(line_.usual()))];
    return {{"workload", usual_.workload->name},
            {"problem", problem_name(*usual_.workload, fixed, "")},
            {"variant", each.variant},
            {"transfer", name_of(each.transfer)},
            {"on_gpu", each.on_gpu},
            {"varied", line_.varied()},
            {"steady", crossing(Call::steady)},
            {"first_call", crossing(Call::first)},
            {"largest_bytes", points.back().bytes},
            {"limit", text_or_null(each.limit)},
            {"start_seconds", each.start_seconds},
            {"reuses", or_null(repaying_uses(usual, Call::steady))},
            {"first_call_reuses", or_null(repaying_uses(usual, Call::first))},
            {"reuses_at_bytes", usual.bytes},
            {"points", points}};
  }

  const PlannedProblem& usual_;
  const SizeLine& line_;
  const Gpu& gpu_;
  const SearchSettings& settings_;
  Stopwatch clock_;
  Names baselines_;
  std::set<std::string> outclassed_;
  std::vector<Contender> contenders_;
  SearchResult result_;
};

}  // namespace

SearchResult search_break_even(const PlannedProblem& usual, const SizeLine& line, const Gpu& gpu,
                               const SearchSettings& settings) {
  return Search(usual, line, gpu, settings).run();
}

}  // namespace warpmark
