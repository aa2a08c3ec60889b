#include "harness/measure/plan.hpp"

#include "harness/analysis/statistics.hpp"
#include "harness/digest.hpp"
#include "harness/formats/units.hpp"
#include "harness/measure/executors.hpp"
#include "harness/measure/requests.hpp"
#include "harness/registry.hpp"

namespace warpmark {
namespace {

bool has(const auto& items, const auto& item) { return std::ranges::find(items, item) != items.end(); }

/// The positions of the wanted names, each once.
std::vector<std::size_t> resolve(const Names& wanted, const Names& names, std::string_view kind) {
  std::vector<std::size_t> positions;
  for (const std::string& name : wanted) {
    const std::size_t position = index_by_name(name, names, kind);
    if (!has(positions, position)) positions.push_back(position);
  }
  return positions;
}

class Planner {
 public:
  explicit Planner(const Selection& selection) : selection_(selection) {
    const bool chooses_nothing = selection.workloads.empty() && selection.sizes.empty() &&
                                 selection.settings.empty() && !selection.input && selection.cases.empty();
    const std::string suite = selection.suite.empty() && chooses_nothing ? "quick" : selection.suite;
    if (!suite.empty())
      plan_.suite = &suites()[index_by_name(suite, names_of(suites(), &Suite::name), "suite")];

    const Names all = names_of(workloads(), &Workload::name);
    for (const std::size_t i :
         resolve(selection.workloads.empty() ? all : selection.workloads, all, "workload")) {
      const Workload& workload = workloads()[i];
      if (is_survey() && !workload.probe && !selection.workloads.empty())
        throw InputError("'{}' is not a probe; `warpmark list` names them", workload.name);
      if (!selection.workloads.empty() || is_included(workload)) workloads_.push_back(&workload);
    }
    if (selection.input && workloads_.size() != 1 && selection.cases.empty())
      throw InputError("--input needs exactly one workload");

    std::vector<Variant> variants;
    for (const Workload* workload : workloads_)
      std::ranges::copy(workload->variants, std::back_inserter(variants));
    const Names variant_names = names_of(variants, &Variant::name);
    for (const std::size_t i : resolve(selection.variants, variant_names, "variant")) {
      variants_.push_back(variant_names[i]);
    }
    for (const std::size_t i : resolve(selection.transfers, names_of(kTransferNames), "transfer")) {
      transfers_.push_back(static_cast<Transfer>(i));
    }
  }

  Plan plan(const std::function<Gpu()>& find_card) && {
    const std::vector<Setting> settings = parse_settings(selection_.settings, workloads_);
    selection_.cases.empty() ? add_selected(settings) : add_named(settings);
    for (PlannedProblem& planned : plan_.problems) check_host_memory(planned);
    plan_.gpu = find_card();
    for (PlannedProblem& planned : plan_.problems) check_gpu_tasks(planned);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] bool is_survey() const { return plan_.suite != nullptr && plan_.suite->name == kProbeSuite; }

  /// Without being named.
  [[nodiscard]] bool is_included(const Workload& workload) const {
    if (!workload.probe) return !is_survey();
    if (!selection_.cases.empty()) return true;
    return plan_.suite != nullptr && (workload.probe->is_nightly || !plan_.suite->headline_only);
  }

  /// The user's settings, each with the rest of one of a probe's surveys.
  [[nodiscard]] std::vector<std::vector<Setting>> sweeps(const Workload& workload,
                                                         const std::vector<Setting>& settings) const {
    if (!is_survey() || !workload.probe) return {settings};
    std::vector<std::vector<Setting>> all;
    for (const Names& survey : workload.probe->surveys) {
      // Of two settings of a key the first counts.
      std::ranges::copy(parse_settings(survey, {&workload}), std::back_inserter(all.emplace_back(settings)));
    }
    return all;
  }

  [[nodiscard]] std::vector<std::optional<std::size_t>> sizes() const {
    std::vector<std::size_t> named = resolve(selection_.sizes, names_of(kSizeNames), "size");
    if (named.empty() && plan_.suite != nullptr) named = plan_.suite->sizes;
    if (named.empty()) return {std::nullopt};
    return {named.begin(), named.end()};
  }

  void add_selected(const std::vector<Setting>& settings) {
    for (const Workload* workload : workloads_) {
      const auto selected = [&](const Variant& variant) { return has(variants_, variant.name); };
      if (!variants_.empty() && std::ranges::none_of(workload->variants, selected)) continue;
      for (const std::optional<std::size_t> size : sizes()) {
        for (const std::vector<Setting>& sweep : sweeps(*workload, settings)) {
          add_problems(*workload, {size, selection_.input, sweep, plan_.suite != nullptr});
        }
      }
    }
  }

  void add_problems(const Workload& workload, const Choices& choices) {
    bool is_first = true;
    for (Request& request : expand_requests(workload, choices)) {
      PlannedProblem& planned = problem_for(workload, std::move(request));
      for (const Variant& variant : workload.variants) {
        if (!variant.on_gpu || workload.probe) {
          add_direct_cases(planned, variant, choices.size == 0);
        } else if (is_first || !is_brief(workload, variant) || !variants_.empty()) {
          add_gpu_cases(planned, variant);
        }
      }
      is_first = false;
    }
  }

  [[nodiscard]] bool is_brief(const Workload& workload, const Variant& variant) const {
    return plan_.suite != nullptr && plan_.suite->is_brief && variant.name != "cuda" &&
           !workload.studies_transfers;
  }

  void add_named(const std::vector<Setting>& settings) {
    PathsByDigest paths = selection_.paths;
    if (selection_.input) paths[digest_of(*selection_.input)] = *selection_.input;
    for (const Setting& setting : settings) {
      for (const std::string& value : setting.values) {
        if (std::error_code absent; std::filesystem::is_regular_file(value, absent))
          paths[digest_of(value)] = value;
      }
    }
    for (const std::string& name : selection_.cases) {
      NamedCase named = parse_case_name(name, paths);
      const auto known = std::ranges::find(plan_.problems, named.problem, &PlannedProblem::name);
      PlannedProblem& planned =
          known != plan_.problems.end() ? *known : problem_for(*named.workload, std::move(named.request));
      if (planned.name != named.problem)
        throw InputError("there is no case {}; those parameters make {}", name, planned.name);
      if (named.transfer) {
        add_gpu_case(planned, *named.variant, *named.transfer);
      } else {
        add_direct_case(planned, *named.variant, named.threads);
      }
    }
  }

  PlannedProblem& problem_for(const Workload& workload, Request request) {
    PlannedProblem planned{.workload = &workload, .name = {}, .size = named_size(workload, request)};
    if (request.has_files()) workload.open(request);
    if (const std::optional<std::filesystem::path>& input = request.input) {
      if (!input_digests_.contains(*input)) input_digests_[*input] = digest_of(*input);
      planned.input_digest = input_digests_[*input];
    }
    planned.name = problem_name(workload, request, planned.input_digest);
    const auto known = std::ranges::find(plan_.problems, planned.name, &PlannedProblem::name);
    if (known != plan_.problems.end()) return *known;
    planned.problem = workload.make(request);
    planned.request = std::move(request);
    return plan_.problems.emplace_back(std::move(planned));
  }

  static std::optional<std::string> named_size(const Workload& workload, const Request& request) {
    for (std::size_t size = 0; size < kSizeNames.size() && !request.input; ++size) {
      const auto matches = [&](const Parameter& parameter) {
        return parameter.sizes.empty() || parameter.swept ||
               request.params.value(parameter.name, Json()) == parameter.sizes[size];
      };
      if (std::ranges::all_of(workload.parameters, matches)) return std::string(kSizeNames[size]);
    }
    return std::nullopt;
  }

  /// A case with no transfer: a CPU variant, or a probe. Without a count a CPU variant takes all usable
  /// cores, or as the reference one.
  static void add_direct_case(PlannedProblem& planned, const Variant& variant, std::optional<int> threads) {
    const std::string name = fmt::format("{}/{}{}", planned.name, variant.name,
                                         threads ? fmt::format("/threads={}", *threads) : "");
    if (std::ranges::count(planned.cases, name, &Case::name) > 0) return;
    planned.cases.push_back({name, planned.tasks.size(), planned.tasks.size()});
    const bool is_serial = variant.name == kReference || variant.on_gpu;
    planned.tasks.push_back(
        {.variant = &variant, .threads = threads.value_or(is_serial ? 1 : usable_cores())});
  }

  static void add_gpu_case(PlannedProblem& planned, const Variant& variant, Transfer transfer) {
    const std::string name = fmt::format("{}/{}/{}", planned.name, variant.name, name_of(transfer));
    if (std::ranges::count(planned.cases, name, &Case::name) > 0) return;
    // A variant's first task is the `compute` that its transfers share.
    const std::size_t compute =
        std::ranges::find(planned.tasks, &variant, &Task::variant) - planned.tasks.begin();
    if (compute == planned.tasks.size()) planned.tasks.push_back({.variant = &variant});
    planned.cases.push_back({name, planned.tasks.size(), compute});
    planned.tasks.push_back({.variant = &variant, .transfer = transfer});
  }

  void add_direct_cases(PlannedProblem& planned, const Variant& variant, bool is_small) const {
    if (variant.name == kReference) {
      if (variants_.empty() ? is_small : has(variants_, variant.name)) add_direct_case(planned, variant, {});
      return;
    }
    if (variant.on_gpu) return add_direct_case(planned, variant, {});
    // `cpu` is the baseline, so no selection leaves it out.
    if (variant.name != "cpu" && !is_selected(*planned.workload, variant)) return;
    for (const int threads : selection_.threads) add_direct_case(planned, variant, threads);
    if (!selection_.threads.empty()) return;
    add_direct_case(planned, variant, {});
    const bool keeps_it_short = planned.workload->probe && is_headline_only(*planned.workload);
    if (variant.name == "cpu" && usable_cores() > 1 && !keeps_it_short) add_direct_case(planned, variant, 1);
  }

  void add_gpu_cases(PlannedProblem& planned, const Variant& variant) const {
    if (!is_selected(*planned.workload, variant)) return;
    for (std::size_t i = 0; i < kTransferNames.size(); ++i) {
      const auto transfer = static_cast<Transfer>(i);
      const bool by_default =
          !(is_brief(*planned.workload, variant) || is_headline_only(*planned.workload)) ||
          transfer == Transfer::pinned;
      if (transfers_.empty() ? by_default : has(transfers_, transfer))
        add_gpu_case(planned, variant, transfer);
    }
  }

  [[nodiscard]] bool is_headline_only(const Workload& workload) const {
    return plan_.suite != nullptr && plan_.suite->headline_only && !workload.studies_transfers;
  }

  [[nodiscard]] bool is_selected(const Workload& workload, const Variant& variant) const {
    if (!variants_.empty()) return has(variants_, variant.name);
    return variant.name == "cuda" || workload.probe || !is_headline_only(workload);
  }

  static void skip(Task& task, const std::optional<std::string>& reason) {
    if (!reason || task.status == Status::skipped) return;
    task.status = Status::skipped;
    task.reason = *reason;
  }

  /// A suite passes over what does not fit. A size that the user asked for is refused.
  void reject_size(const PlannedProblem& planned, const std::optional<std::string>& reason) const {
    const bool asked_for = plan_.suite == nullptr || selection_.input;
    if (!reason || !asked_for) return;
    throw InputError("{}: {}", planned.request.input ? planned.request.input->string() : planned.name,
                     *reason);
  }

  void check_host_memory(PlannedProblem& planned) const {
    // The shared input and expected output, and a worker's own arrays.
    const Layout& layout = planned.problem->layout;
    const auto reason = why_no_host_memory(static_cast<double>(layout.bytes() + layout.host_bytes()));
    reject_size(planned, reason);
    for (Task& task : planned.tasks) skip(task, reason);
  }

  void check_gpu_tasks(PlannedProblem& planned) const {
    const Layout& layout = planned.problem->layout;
    const std::optional<std::string> no_room = plan_.gpu.why_no_room(layout);
    for (Task& task : planned.tasks) {
      if (!task.variant->on_gpu) continue;
      if (plan_.gpu.info) reject_size(planned, no_room);
      skip(task, why_not_run(task.variant->model, plan_.gpu, layout));
      if (!task.transfer) continue;
      skip(task, why_model_cannot(task.variant->model, *task.transfer));
      skip(task, why_not(*task.transfer, layout));
    }
    // A `compute` that no remaining case needs is not measured.
    for (const Case& each : planned.cases) {
      const auto needs_it = [&](const Case& other) {
        return other.compute == each.compute && planned.tasks[other.total].status != Status::skipped;
      };
      if (std::ranges::none_of(planned.cases, needs_it))
        skip(planned.tasks[each.compute], "no case needs it");
    }
  }

  [[nodiscard]] std::optional<std::string> why_not(Transfer transfer, const Layout& layout) const {
    if (auto reason = plan_.gpu.why_not(transfer); reason && plan_.gpu.info) return reason;
    if (transfer == Transfer::overlapped && layout.items() == 0)
      return "this work cannot be split into chunks";
    // Paging on a nearly full card thrashes, and can hang it.
    const std::size_t free = plan_.gpu.info ? plan_.gpu.info->free_bytes : 0;
    if ((transfer == Transfer::managed || transfer == Transfer::system) && layout.bytes() > free / 2) {
      return fmt::format("needs {} of paged memory, which is kept to half of the {} free on the device",
                         format_bytes(static_cast<double>(layout.bytes())),
                         format_bytes(static_cast<double>(free)));
    }
    return std::nullopt;
  }

  const Selection& selection_;
  std::vector<const Workload*> workloads_;
  Names variants_;
  std::vector<Transfer> transfers_;
  std::map<std::filesystem::path, std::string> input_digests_;
  Plan plan_;
};

}  // namespace

std::vector<double> Task::medians() const {
  std::vector<double> values(processes.size());
  std::ranges::transform(processes, values.begin(),
                         [](const Measurement& each) { return median(each.seconds); });
  return values;
}

double Task::sampling_seconds() const {
  double sum = 0;
  for (const Measurement& each : processes) sum += each.sampling_seconds;
  return sum;
}

Plan make_plan(const Selection& selection, const std::function<Gpu()>& find_card) {
  return Planner(selection).plan(find_card);
}

}  // namespace warpmark
