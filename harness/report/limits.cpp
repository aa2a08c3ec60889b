// A machine against its own limits: the probes' ceilings, the link, the roofline and energy.
#include <set>

#include "harness/analysis/statistics.hpp"
#include "harness/formats/units.hpp"
#include "harness/report/report.hpp"

namespace warpmark::report {
namespace {

/// A probe with these parameters times the link between host and card.
bool is_link(const Result& result) {
  const Json& params = result.at("params");
  return member(params, "memory").is_string() && member(params, "direction").is_string() &&
         amount(member(params, "bytes")) > 0;
}

double rate_of(const Result& result) { return amount(result.at("probe", "rate")); }

struct Ceiling {
  double rate = 0;
  std::string unit;
};
using Limits = std::map<std::string, Ceiling>;

/// Adds the figure, and gives as ceilings each curve's rate at its largest size and latency at its smallest.
void add_link(Report& report, const Machine& machine, Limits& limits) {
  std::map<std::string, std::map<double, const Result*>> curves;
  for (const auto& result : machine.results) {
    if (!result->is_probe || !result->is_timed || !is_link(*result) || rate_of(*result) == 0) continue;
    const Json& params = result->at("params");
    curves[fmt::format("link.{}.{}", text_in(params, "memory"), text_in(params, "direction"))].emplace(
        amount(params["bytes"]), result.get());
  }
  if (curves.empty()) return;
  Block block;
  for (const auto& [name, points] : curves) {
    for (const auto& [bytes, result] : points) {
      block.add(*result, {{"memory", result->at("params", "memory")},
                          {"direction", result->at("params", "direction")},
                          {"bytes", bytes},
                          {"seconds", result->total},
                          {"bytes_per_second", rate_of(*result)}});
    }
    limits[name] = {rate_of(*points.rbegin()->second), "B/s"};
    // The time of a larger copy says nothing of latency.
    constexpr double kLargestForLatency = 1024;
    if (const auto& [bytes, result] = *points.begin(); bytes <= kLargestForLatency)
      limits[name + ".latency"] = {1 / result->total, "1/s"};
  }
  report.add({"link", &machine, 1, {block}});
}

void find_limits(Report& report, const Machine& machine, const Limits& limits) {
  Json numbers = Json::object();
  const auto phrases = [&](std::initializer_list<std::pair<const char*, const char*>> wanted) {
    Names found;
    for (const auto& [name, meaning] : wanted) {
      if (!limits.contains(name)) continue;
      const auto& [rate, unit] = limits.at(name);
      numbers[name] = rate;
      found.push_back(fmt::format("{} {}",
                                  unit == "1/s"   ? format_seconds(1 / rate)
                                  : unit == "B/s" ? format_bytes(rate) + "/s"
                                  : rate < 1e12   ? fmt::format("{:.0f} GFLOP/s", rate / 1e9)
                                                  : fmt::format("{:.3g} TFLOP/s", rate / 1e12),
                                  meaning));
    }
    return listing(found);
  };
  std::string text;
  for (const auto& [subject, found] :
       {std::pair{
            "The card",
            phrases({{"gpu.memory", "from its memory"}, {"gpu.fp32", "in FP32"}, {"gpu.fp64", "in FP64"}})},
        {"The CPU",
         phrases({{"cpu.memory", "from its memory"}, {"cpu.fp32", "in FP32"}, {"cpu.fp64", "in FP64"}})},
        {"A large copy to the card", phrases({{"link.pinned.h2d", "from pinned memory"},
                                              {"link.pageable.h2d", "from pageable memory"}})}}) {
    if (!found.empty()) text += fmt::format("{}{} reaches {}.", text.empty() ? "" : " ", subject, found);
  }
  if (!text.empty()) report.find("ceilings", &machine, text, {{"ceilings", numbers}});
}

Json describe_probe(const Result& result) {
  std::string settings;
  for (const auto& item : result.at("params").items()) {
    if (item.key() != "seed")
      settings += fmt::format("{}{}={}", settings.empty() ? "" : " ", item.key(), plain_text(item.value()));
  }
  return {{"probe", result.workload},
          {"params", settings},
          {"variant", result.variant},
          {"threads", result.at("threads").is_number() ? result.at("threads") : Json()},
          {"ceiling", text_or_null(text_in(result.at("probe"), "ceiling"))},
          {"rate", known(rate_of(result))},
          {"unit", text_in(result.at("probe"), "unit")},
          {"seconds", result.total}};
}

/// One core among several has roofs of its own, and a figure has room for one set.
const Result* under_roofs(const Problem& problem, Side side) {
  return problem.fastest(
      [side](const Result& each) {
        return each.side == side &&
               (each.at("threads") != 1 || member(*each.run, "machine", "cpu", "usable_cores") == 1);
      },
      "compute");
}

Json place_on_roofline(const Machine& machine, const Problem& problem, Side side) {
  const Result* best = under_roofs(problem, side);
  const Json place =
      best != nullptr ? roofline_of(best->record, member(*best->run, "machine"), machine.ceilings) : Json();
  if (amount(member(place, "share")) == 0) return {};
  const auto ceiling = [&](const std::string& name) {
    return machine.ceilings.contains(name) ? known(machine.ceilings.at(name)) : Json();
  };
  Json row = identify(problem, *best);
  row.update(place);
  row["memory_ceiling"] = ceiling(text_in(place, "memory"));
  row["arithmetic_ceiling"] = ceiling(text_in(place, "arithmetic"));
  return row;
}

void find_shares(Report& report, const Machine& machine, Side side, const ProblemTest& is_placed) {
  constexpr double kNear = 0.7;
  std::vector<double> shares;
  std::multimap<double, std::string, std::greater<>> near;
  Names above;
  for (const Problems& shelf : headlines(machine, is_placed)) {
    const Json row = place_on_roofline(machine, *shelf[0], side);
    const std::string bound = text_in(row, "bound");
    const std::string roof = row["bound"] == row["memory"]
                                 ? "memory bandwidth"
                                 : fmt::format("the {} rate", bound.substr(bound.find('.') + 1));
    const double share = shares.emplace_back(row["share"]);
    const std::string text = fmt::format("{} ({} of {}{})", shelf[0]->workload, percent(share), roof,
                                         member(row, "fits_in_cache") == true ? "; fits in cache" : "");
    if (member(row, "above_roof") == true) {
      above.push_back(text);
    } else if (share >= kNear) {
      near.emplace(share, text);
    }
  }
  const char* owner = side == Side::gpu ? "card" : "CPU";
  std::string text = fmt::format("The median workload reaches {} of the {}'s ceiling that binds it.",
                                 percent(median(shares)), owner);
  if (!near.empty())
    text += fmt::format(" Close to it, and so limited by the hardware: {}.",
                        listing(names_of(near, [](const auto& each) { return each.second; })));
  report.find("roofline", &machine, text,
              {{"side", side == Side::gpu ? "gpu" : "cpu"}, {"median_share", median(shares)}});
  if (above.empty()) return;
  report.find("roofline", &machine,
              fmt::format("Above the {}'s measured roof: {}. A cache, too high a count of work or a "
                          "disturbed probe can cause that.",
                          owner, listing(above)),
              Json::object(), Tone::warning);
}

const Result* metered(const Problem& problem) {
  return problem.fastest(
      [](const Result& each) { return each.side == Side::gpu && amount(each.at("energy", "joules")) > 0; });
}

}  // namespace

void add_probes(Report& report, const std::vector<Machine>& machines) {
  std::map<std::string, std::pair<const Machine*, double>> first;
  for (const Machine& machine : machines) {
    Limits limits;
    for (const auto& result : machine.results) {
      if (!result->is_probe || !result->is_timed || is_link(*result)) continue;
      report.add("probes", machine, describe_probe(*result));
      const std::string name = text_in(result->at("probe"), "ceiling");
      if (machine.ceilings.contains(name))
        limits[name] = {machine.ceilings.at(name), text_in(result->at("probe"), "unit")};
    }
    add_link(report, machine, limits);
    find_limits(report, machine, limits);
    for (const auto& [name, limit] : limits) {
      const auto& [reference, rate] = first.try_emplace(name, &machine, limit.rate).first->second;
      report.add("ceilings", machine,
                 {{"ceiling", name},
                  {"rate", known(limit.rate)},
                  {"unit", limit.unit},
                  {"latency", limit.unit == "1/s" ? known(1 / limit.rate) : Json()},
                  {"reference", reference->label},
                  {"speedup", reference == &machine ? Json() : known(limit.rate / rate)}});
    }
  }
}

void add_roofline(Report& report, const Machine& machine) {
  constexpr std::size_t kRoom = 24;
  for (const Side side : {Side::gpu, Side::cpu}) {
    const auto is_placed = [&](const Problem& problem) {
      return !place_on_roofline(machine, problem, side).is_null();
    };
    const Choice choice = choose(machine, is_placed, kRoom);
    if (choice.problems.empty()) continue;
    Figure figure{side == Side::gpu ? "roofline" : "cpu-roofline", &machine, kRoom, {}, describe(choice)};
    for (const Problem* problem : choice.problems)
      figure.blocks.emplace_back().add(*under_roofs(*problem, side),
                                       place_on_roofline(machine, *problem, side));
    report.add(figure);
    if (side == Side::gpu || std::ranges::none_of(machine.problems, has_gpu_time))
      find_shares(report, machine, side, is_placed);
  }
}

void add_energy(Report& report, const Machine& machine) {
  constexpr std::size_t kRoom = 36;
  const auto is_metered = [](const Problem& problem) { return metered(problem) != nullptr; };
  const Choice choice = choose(machine, is_metered, kRoom);
  Figure figure{"energy", &machine, kRoom, {}, describe(choice)};
  std::vector<double> watts;
  double limit = 0;
  for (const Problem* problem : choice.problems) {
    const Result& result = *metered(*problem);
    Json row = identify(*problem, result);
    for (const char* key : {"joules", "watts", "power_limit_watts", "window_seconds"})
      row[key] = known(amount(result.at("energy", key)));
    row["per_joule"] = known(result.units() / amount(row["joules"]));
    row["unit"] = result.unit();
    if (row["watts"].is_number()) watts.push_back(row["watts"]);
    limit = std::max(limit, amount(row["power_limit_watts"]));
    figure.blocks.emplace_back().add(result, std::move(row));
  }
  report.add(figure);
  if (watts.empty()) return;
  report.find("energy", &machine,
              fmt::format("Copies included, the card alone draws {} W{}.",
                          range_of(watts, [](double value) { return fmt::format("{:.0f}", value); }),
                          limit > 0 ? fmt::format(", against a limit of {:.0f} W", limit) : ""),
              {{"least_watts", std::ranges::min(watts)},
               {"most_watts", std::ranges::max(watts)},
               {"power_limit_watts", known(limit)}});
}

}  // namespace warpmark::report
