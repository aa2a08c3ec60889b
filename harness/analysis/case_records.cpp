#include "harness/analysis/case_records.hpp"

#include <fmt/format.h>

#include <cmath>

#include "harness/analysis/statistics.hpp"
#include "harness/measure/executors.hpp"

namespace warpmark {
namespace {

/// The process is the unit: every figure is the median of the processes' medians.
double typical(const Task& task) { return median(task.medians()); }

Json per_process(const Task& task, auto&& field) {
  Json values = Json::array();
  for (const Measurement& each : task.processes) values.push_back(std::invoke(field, each));
  return values;
}

double typical_of(const Task& task, auto&& figure) { return median(per_process(task, figure)); }

Json interval_of(const Task& task) {
  const std::optional<Interval> interval = process_interval(task.medians());
  return interval ? Json::array({interval->low, interval->high}) : Json();
}

/// Null if nothing ran.
Json device_of(const Task& task) {
  if (task.processes.empty() || task.processes.front().device.empty()) return nullptr;
  return describe_processor({task.processes.front().on_gpu, task.processes.front().device});
}

Json nulls(std::initializer_list<const char*> keys) {
  Json object;
  for (const char* key : keys) object[key] = nullptr;
  return object;
}

Json describe_disturbance(const Task& total, const Task& compute) {
  bool contended = false;
  unsigned others = 0;
  for (const Task* task : {&total, &compute}) {
    // A median shrugs off a few disturbed processes.
    contended = contended || 3 * std::ranges::count(task->processes, true, &Measurement::contended) >=
                                 std::ssize(task->processes);
    for (const Measurement& each : task->processes) others = std::max(others, each.other_processes);
  }
  const auto clock = [&](unsigned Measurement::* mhz) {
    const double value = typical_of(compute, mhz);
    return value > 0 ? Json(std::lround(value)) : Json();
  };
  return {{"contended", contended},
          {"other_processes", others},
          {"sm_mhz", clock(&Measurement::sm_mhz)},
          {"memory_mhz", clock(&Measurement::memory_mhz)}};
}

/// A simulation learns how many steps it takes only by running. Its recorded result then holds `work_factor`,
/// the work done over the work declared.
Work work_done(const PlannedProblem& planned) {
  Work work = planned.problem->work();
  for (const Task& task : planned.tasks) {
    if (!is_timed(task) || !task.processes.front().result.contains("work_factor")) continue;
    const double factor = task.processes.front().result.at("work_factor");
    for (double* amount : {&work.bytes, &work.operations, &work.units}) *amount *= factor;
    break;
  }
  return work;
}

class Recorder {
 public:
  explicit Recorder(const PlannedProblem& planned) : planned_(planned), work_(work_done(planned)) {}

  [[nodiscard]] std::optional<Json> record(const Case& each) const {
    const Task& total = planned_.tasks[each.total];
    const Task& compute = planned_.tasks[each.compute];
    const bool timed = is_timed(total) && is_timed(compute);
    const Task& decisive = total.status != Status::ok ? total : compute;
    if (!timed && decisive.status == Status::ok) return std::nullopt;

    Json record = identity(each, total);
    record.update({{"status", decisive.status},
                   {"reason", text_or_null(decisive.reason)},
                   {"seconds", nulls({"total", "compute", "h2d", "d2h", "other", "setup"})},
                   {"interval", nulls({"total", "compute"})},
                   {"medians", nullptr},
                   {"fastest", nullptr},
                   {"copies", nullptr},
                   {"copy_overhead", nullptr},
                   {"speedup", nulls({"total", "compute", "one_core", "baseline"})},
                   {"throughput", nulls({"unit", "total", "compute"})},
                   {"work",
                    {{"bytes", work_.bytes},
                     {"operations", work_.operations},
                     {"units", work_.units},
                     {"arithmetic", work_.arithmetic},
                     {"working_set", planned_.problem->layout.bytes()}}},
                   {"probe", nullptr},
                   {"roofline", nullptr},
                   {"energy", nullptr},
                   {"check", check(total, compute)},
                   {"result", nullptr},
                   {"sampling", nullptr},
                   {"samples", nullptr}});
    if (!timed) return record;
    add_times(record, total, compute);
    if (planned_.workload->probe) {
      add_probe_figures(record, total);
      return record;
    }
    add_speedups(record, typical(total), typical(compute));
    if (total.transfer) add_gpu_figures(record, total, compute);
    return record;
  }

 private:
  [[nodiscard]] Json identity(const Case& each, const Task& total) const {
    const std::optional<std::filesystem::path>& file = planned_.request.input;
    return {{"name", each.name},
            {"workload", planned_.workload->name},
            {"variant", total.variant->name},
            {"transfer", total.transfer ? Json(name_of(*total.transfer)) : Json()},
            {"threads", total.variant->on_gpu ? Json() : Json(total.threads)},
            {"model", total.variant->on_gpu ? Json(name_of(total.variant->model)) : Json()},
            {"device",
             device_of(total.status == Status::wrong && total.processes.empty() ? planned_.tasks[each.compute]
                                                                                : total)},
            {"params", planned_.request.params},
            {"problem", planned_.name},
            {"size", or_null(planned_.size)},
            {"input",
             file ? Json{{"name", file->filename().string()}, {"digest", planned_.input_digest}} : Json()},
            {"version", {{"workload", planned_.workload->version}, {"timing", kTimingMethod}}}};
  }

  [[nodiscard]] Json check(const Task& total, const Task& compute) const {
    std::optional<double> error;
    std::size_t tied = 0;
    for (const Task* task : {&total, &compute}) {
      for (const Measurement& each : task->processes) {
        error = std::max(error.value_or(0), each.error);
        tied = std::max(tied, each.ties);
      }
    }
    const Accuracy& accuracy = planned_.workload->accuracy;
    return {{"precision", accuracy.precision},
            {"tolerance", accuracy.tolerance},
            {"ties", accuracy.ties},
            {"tied", error ? Json(tied) : Json()},
            {"against", error ? Json(planned_.checked_against) : Json()},
            {"error", error && std::isfinite(*error) ? Json(*error) : Json()}};
  }

  void add_times(Json& record, const Task& total, const Task& compute) const {
    record["seconds"].update({{"total", typical(total)},
                              {"compute", typical(compute)},
                              {"setup", typical_of(total, &Measurement::setup_seconds)}});
    record["interval"] = {{"total", interval_of(total)}, {"compute", interval_of(compute)}};
    record["medians"] = {{"total", total.medians()}, {"compute", compute.medians()}};
    record["fastest"] =
        per_process(total, [](const Measurement& each) { return std::ranges::min(each.seconds); });
    record["throughput"] = {{"unit", planned_.workload->unit + "/s"},
                            {"total", work_.units / typical(total)},
                            {"compute", work_.units / typical(compute)}};
    record["result"] = total.processes.front().result;
    record["sampling"] = {
        {"processes", {{"total", total.processes.size()}, {"compute", compute.processes.size()}}},
        {"seconds", {{"total", total.sampling_seconds()}, {"compute", compute.sampling_seconds()}}},
        {"timer", compute.processes.front().timer},
        {"throttled", 0}};
    record["samples"] = {{"total", per_process(total, &Measurement::seconds)},
                         {"compute", per_process(compute, &Measurement::seconds)},
                         {"setup", per_process(total, &Measurement::setup_seconds)}};
  }

  void add_probe_figures(Json& record, const Task& task) const {
    const std::string_view side = task.variant->on_gpu             ? "gpu"
                                  : task.threads == usable_cores() ? "cpu"
                                  : task.threads == 1              ? "core"
                                                                   : "";
    const auto [amount, unit] = work_.operations > 0 ? std::pair(work_.operations, "op/s")
                                : work_.bytes > 0    ? std::pair(work_.bytes, "B/s")
                                                     : std::pair(work_.units, "1/s");
    record["probe"] = {
        {"ceiling",
         side.empty() || work_.ceiling.empty() ? Json() : Json(fmt::format("{}.{}", side, work_.ceiling))},
        {"rate", amount / typical(task)},
        {"unit", unit}};
    if (task.variant->on_gpu) add_disturbance(record, task, task);
  }

  [[nodiscard]] const Case* fastest_cpu_case(bool on_one_core) const {
    const Case* fastest = nullptr;
    for (const Case& each : planned_.cases) {
      const Task& task = planned_.tasks[each.total];
      if (task.variant->on_gpu || !is_timed(task) || (on_one_core && task.threads != 1)) continue;
      if (fastest == nullptr || typical(task) < typical(planned_.tasks[fastest->total])) fastest = &each;
    }
    return fastest;
  }

  void add_speedups(Json& record, double total, double compute) const {
    const Case* baseline = fastest_cpu_case(false);
    if (baseline == nullptr) return;
    const Task& task = planned_.tasks[baseline->total];
    const Case* one_core = fastest_cpu_case(true);
    record["speedup"] = {
        {"total", typical(task) / total},
        {"compute", typical(task) / compute},
        {"one_core", one_core != nullptr ? Json(typical(planned_.tasks[one_core->total]) / total) : Json()},
        {"baseline", {{"name", baseline->name}, {"variant", task.variant->name}, {"threads", task.threads}}}};
  }

  static void add_gpu_figures(Json& record, const Task& total, const Task& compute) {
    double other = typical(total) - typical(compute);
    for (const auto& [key, direction] :
         {std::pair{"h2d", &Measurement::h2d}, std::pair{"d2h", &Measurement::d2h}}) {
      const auto samples = [member = direction](const Measurement& each) { return (each.*member).seconds; };
      const double seconds =
          typical_of(total, [&](const Measurement& each) { return median(samples(each)); });
      const CopySamples& copies = total.processes.front().*direction;
      record["seconds"][key] = seconds;
      record["copies"][key] = {{"bytes", copies.bytes}, {"count", copies.count}};
      record["samples"][key] = per_process(total, samples);
      other -= seconds;
    }
    if (total.transfer != Transfer::overlapped) record["seconds"]["other"] = other;
    record["copy_overhead"] = 1 - typical(compute) / typical(total);
    record["energy"] = total.energy;
    record["samples"]["host_stages"] = per_process(compute, &Measurement::host_stages);
    add_disturbance(record, total, compute);
  }

  static void add_disturbance(Json& record, const Task& total, const Task& compute) {
    std::size_t throttled = 0;
    for (const auto& [key, task] : {std::pair{"total", &total}, std::pair{"compute", &compute}}) {
      for (const Measurement& each : task->processes) throttled += each.throttled.size();
      record["samples"]["clocks"][key] = per_process(*task, [](const Measurement& each) {
        if (each.sm_mhz == 0) return Json();
        return Json{{"sm_mhz", each.sm_mhz}, {"memory_mhz", each.memory_mhz}, {"throttled", each.throttled}};
      });
    }
    record["sampling"]["throttled"] = &total == &compute ? throttled / 2 : throttled;
    record["sampling"].update(describe_disturbance(total, compute));
  }

  const PlannedProblem& planned_;
  Work work_;
};

}  // namespace

Json case_records(const PlannedProblem& planned) {
  const Recorder recorder(planned);
  Json records = Json::array();
  for (const Case& each : planned.cases) {
    if (std::optional<Json> record = recorder.record(each)) records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace warpmark
