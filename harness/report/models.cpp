// Programming models against CUDA, in time and in source lines, and the matrix of reductions.
#include <set>

#include "harness/formats/units.hpp"
#include "harness/regression/compare.hpp"
#include "harness/report/report.hpp"

namespace warpmark::report {
namespace {

constexpr std::string_view kTuned = "cuda";
constexpr std::string_view kNaive = "cuda-naive";

/// A variant that is the shared source under another model than CUDA.
bool is_ported(const Result& result) {
  const std::string model = text_in(result.record, "model");
  return result.side == Side::gpu && !model.empty() && model != "cuda";
}

const Result* variant_of(const Problem& problem, std::string_view variant) {
  return problem.fastest(
      [&](const Result& each) { return each.side == Side::gpu && each.variant == variant; });
}

bool compares_models(const Problem& problem) {
  return problem.fastest(is_ported) != nullptr &&
         (variant_of(problem, kTuned) != nullptr || variant_of(problem, kNaive) != nullptr);
}

Block compare_models(const Problem& problem) {
  Names variants{std::string(kTuned), std::string(kNaive)};
  for (const Result* result : problem.results) {
    if (is_ported(*result)) variants.push_back(result->variant);
  }
  Block block;
  for (const std::string& variant : names_of(variants)) {
    const Result* result = variant_of(problem, variant);
    if (result == nullptr) continue;
    Json row = identify(problem, *result);
    row["compute"] = result->compute;
    row["total"] = result->total;
    for (const auto& [key, name] : {std::pair{"naive", kNaive}, {"tuned", kTuned}}) {
      const Result* base = variant_of(problem, name);
      const bool is_other = base != nullptr && base != result;
      put_ratio(row, fmt::format("over_{}", key), base != nullptr ? result->compute / base->compute : 0,
                is_other ? difference_of(estimate_of(base->record, "compute"),
                                         estimate_of(result->record, "compute"))
                         : std::nullopt);
    }
    const std::string source = variant == kTuned ? "cuda-tuned" : text_in(result->record, "model", "cuda");
    const Json& lines =
        member(*result->run, "software", "model_lines", source.c_str(), result->workload.c_str());
    row["lines"] = lines.is_number() ? lines : Json();
    block.add(*result, std::move(row));
  }
  return block;
}

/// Gives the size of each model's launcher.
std::map<std::string, double> add_lines(Report& report, const Machine& machine, const Result& example) {
  std::map<std::string, double> launchers;
  for (const auto& model : member(*example.run, "software", "model_lines").items()) {
    for (const auto& part : model.value().items()) {
      if (!part.value().is_number()) continue;
      report.add("model-lines", machine,
                 {{"model", model.key()}, {"part", part.key()}, {"lines", part.value()}});
      if (part.key() == "launcher") launchers[model.key()] = part.value();
    }
  }
  return launchers;
}

void find_models(Report& report, const Machine& machine, const std::map<std::string, double>& launchers) {
  struct Ratios {
    std::vector<double> naive;
    std::vector<double> tuned;
  };
  std::map<std::string, Ratios> by_variant;
  for (const Problems& shelf : headlines(machine, compares_models)) {
    for (const Json& row : compare_models(*shelf[0]).rows) {
      if (row["variant"] == kTuned) continue;
      Ratios& ratios = by_variant[row["variant"]];
      if (row["over_naive"].is_number() && row["variant"] != kNaive)
        ratios.naive.push_back(row["over_naive"]);
      if (row["over_tuned"].is_number()) ratios.tuned.push_back(row["over_tuned"]);
    }
  }
  Json models = Json::array();
  Names against_naive;
  Names against_tuned;
  for (const auto& [variant, ratios] : by_variant) {
    const auto summarise = [name = variant](const std::vector<double>& values, Names& phrases) {
      if (values.empty()) return Json();
      const std::string range = values.size() > 1 ? fmt::format(" ({})", range_of(values)) : "";
      phrases.push_back(fmt::format("{} {}{}", name, times(geometric_mean(values)), range));
      return Json(geometric_mean(values));
    };
    models.push_back({{"variant", variant},
                      {"over_naive", summarise(ratios.naive, against_naive)},
                      {"over_tuned", summarise(ratios.tuned, against_tuned)}});
  }
  Names sizes;
  for (const auto& [model, lines] : launchers) sizes.push_back(fmt::format("{} {:.0f}", model, lines));
  for (const auto& [opening, phrases] :
       {std::pair{"Compute time relative to the same source under CUDA", &against_naive},
        {"Compute time relative to the tuned CUDA kernels", &against_tuned},
        {"Lines of launcher, written once for all workloads", &sizes}}) {
    if (!phrases->empty())
      report.find("models", &machine, fmt::format("{}: {}.", opening, listing(*phrases)),
                  {{"models", models}});
  }
}

constexpr std::array<const char*, 3> kAxes{"op", "type", "level"};

/// A problem with these three parameters is a cell of the matrix.
bool is_reduction(const Problem& problem) {
  return std::ranges::all_of(
      kAxes, [&](const char* key) { return problem.results[0]->at("params", key).is_string(); });
}

/// What is left of a problem's parameters beside its place in the matrix.
std::string size_of(const Problem& problem) {
  Json params = problem.results[0]->at("params");
  for (const char* key : kAxes) params.erase(key);
  return to_text(params);
}

struct Cell {
  /// The one with the worst status, at any size and under any transfer.
  const Result* worst = nullptr;
  const Result* timed = nullptr;
  double bytes = 0;
};

int severity(const Result& result) {
  return result.status == "wrong" ? 3 : result.status == "failed" ? 2 : result.status == "ok" ? 1 : 0;
}

/// Speeds are comparable only at one size: the largest that has at least half as many cells as any other.
std::string choose_size(const Problems& problems) {
  std::map<std::string, std::size_t> counts;
  std::size_t most = 0;
  for (const Problem* problem : problems) most = std::max(most, ++counts[size_of(*problem)]);
  return size_of(**std::ranges::find_if(
      problems, [&](const Problem* problem) { return 2 * counts[size_of(*problem)] >= most; }));
}

using Cells = std::map<std::array<std::string, 4>, Cell>;

Cells fill_cells(const Problems& problems, const std::string& size) {
  Cells cells;
  for (const Problem* problem : problems) {
    const Json& params = problem->results[0]->at("params");
    const bool is_at_size = size_of(*problem) == size;
    for (const Result* result : problem->results) {
      if (result->variant == "reference") continue;
      const bool is_emulated = result->side == Side::emulated && result->status != "skipped";
      Cell& cell = cells[{result->variant + (is_emulated ? " (CPU device)" : ""), params["op"],
                          params["type"], params["level"]}];
      if (cell.worst == nullptr || severity(*result) > severity(*cell.worst)) cell.worst = result;
      if (!is_at_size || !result->is_timed ||
          (cell.timed != nullptr && cell.timed->compute <= result->compute))
        continue;
      cell.timed = result;
      cell.bytes = problem->bytes;
    }
  }
  std::set<std::string> ran;
  for (const auto& [key, cell] : cells) {
    if (cell.worst->status != "skipped") ran.insert(key[0]);
  }
  std::erase_if(cells, [&](const auto& each) { return !ran.contains(each.first[0]); });
  return cells;
}

void find_reductions(Report& report, const Machine& machine, const Cells& cells) {
  std::map<std::string, std::map<std::string, std::size_t>> counts;
  for (const auto& [key, cell] : cells) ++counts[key[0]][cell.worst->status];
  Names sound;
  Names unsound;
  for (auto& [model, count] : counts) {
    if (count["wrong"] + count["failed"] == 0) {
      sound.push_back(model);
      continue;
    }
    Names faults;
    for (const char* status : {"wrong", "failed"}) {
      if (count[status] > 0) faults.push_back(fmt::format("{} {}", count[status], status));
    }
    unsound.push_back(
        fmt::format("{} ({} of {})", model, listing(faults), count["ok"] + count["wrong"] + count["failed"]));
  }
  std::string text =
      unsound.empty() ? "" : fmt::format("Some kinds of reduction are broken under {}.", listing(unsound));
  if (!sound.empty())
    text +=
        fmt::format("{}Every reduction that ran is right under {}.", text.empty() ? "" : " ", listing(sound));
  report.find("reductions", &machine, text, {{"counts", counts}},
              unsound.empty() ? Tone::plain : Tone::warning);
}

}  // namespace

void add_models(Report& report, const Machine& machine) {
  constexpr std::size_t kRoom = 10;
  const Choice choice = choose(machine, compares_models, kRoom);
  if (choice.problems.empty()) return;
  Figure figure{"models", &machine, kRoom, {}, describe(choice)};
  for (const Problem* problem : choice.problems) figure.blocks.push_back(compare_models(*problem));
  report.add(figure);
  const Result* newest = nullptr;
  for (const auto& result : machine.results) {
    if (newest == nullptr && is_ported(*result)) newest = result.get();
  }
  find_models(report, machine, add_lines(report, machine, *newest));
}

void add_reductions(Report& report, const Machine& machine) {
  Problems problems;
  for (const Problem& problem : machine.problems) {
    if (is_reduction(problem) && (problems.empty() || problems[0]->workload == problem.workload))
      problems.push_back(&problem);
  }
  // A single kind of reduction makes no matrix.
  if (names_of(problems, &Problem::family).size() < 2) return;
  const Cells cells = fill_cells(problems, choose_size(problems));
  if (cells.empty()) return;
  Figure figure{"reductions", &machine, 8};
  std::vector<double> sizes;
  for (const auto& [key, cell] : cells) {
    if (figure.blocks.empty() || figure.blocks.back().rows[0]["model"] != key[0])
      figure.blocks.emplace_back();
    const bool has_speed = cell.timed != nullptr && cell.worst->status == "ok" && cell.bytes > 0;
    if (has_speed) sizes.push_back(cell.bytes);
    figure.blocks.back().add(
        *cell.worst, {{"model", key[0]},
                      {"variant", cell.worst->variant},
                      {"op", key[1]},
                      {"type", key[2]},
                      {"level", key[3]},
                      {"status", cell.worst->status},
                      {"case", (has_speed ? cell.timed : cell.worst)->name},
                      {"bytes_per_second", has_speed ? Json(cell.bytes / cell.timed->compute) : Json()}});
  }
  if (!sizes.empty()) figure.note = fmt::format("Speeds are for {} of data.", range_of(sizes, format_bytes));
  report.add(figure);
  find_reductions(report, machine, cells);
}

}  // namespace warpmark::report
