#include "harness/regression/duel.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <random>

#include "harness/analysis/difference.hpp"
#include "harness/regression/compare.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

struct Bout {
  CaseVerdict verdict;
  /// For each figure, the logarithms of the earlier program's times and the differences within pairs.
  std::array<std::vector<double>, 2> before{};
  std::array<std::vector<double>, 2> differences{};
  bool has_compute = false;
  bool was_contended = false;

  [[nodiscard]] bool is_open() const { return verdict.outcome == Outcome::inconclusive; }
};

class Duel {
 public:
  Duel(const Contestant& before, const Contestant& after, const DuelRules& rules)
      : sides_{&before, &after}, rules_(rules) {}

  Section fight() && {
    const Stopwatch clock;
    std::size_t pairs = 0;
    for (bool is_last = false; !is_last && (pairs == 0 || !open_cases().empty());) {
      rules_.progress(std::min(1.0, clock.seconds() / rules_.budget_seconds),
                      pairs == 0 ? "first pair" : fmt::format("{} cases undecided", open_cases().size()));
      const Stopwatch pair;
      measure_pair(pairs++ == 0);
      // Two pairs are the fewest that show the noise.
      is_last = pairs >= 2 && clock.seconds() + pair.seconds() > rules_.budget_seconds;
      for (Bout& bout : bouts_) look_at(bout, is_last);
    }
    Section section{fmt::format("{} against {}", sides_[1]->program(), sides_[0]->program())};
    for (Bout& bout : bouts_) {
      if (bout.was_contended && bout.is_open())
        bout.verdict.notes.emplace_back("another process was using the GPU");
      bout.verdict.details["pairs"] = bout.differences[0].size();
      section.cases.push_back(std::move(bout.verdict));
    }
    section.notes.push_back(fmt::format("{} pairs of processes in {:.1f} s.", pairs, clock.seconds()));
    return section;
  }

 private:
  [[nodiscard]] Names open_cases() const {
    Names names;
    for (const Bout& bout : bouts_) {
      if (bout.is_open()) names.push_back(bout.verdict.name);
    }
    return names;
  }

  void measure_pair(bool is_first) {
    const Names wanted = is_first ? rules_.cases : open_cases();
    const std::size_t leader = random_() % 2;
    std::array<std::vector<Json>, 2> found;
    for (const std::size_t side : {leader, 1 - leader}) found[side] = sides_[side]->measure(wanted);

    for (const auto& [name, before, after] : pair_cases(found[0], found[1])) {
      const bool is_wanted = wanted.empty() || std::ranges::count(wanted, name) > 0;
      if (!is_wanted || (is_absent(before) && is_absent(after))) continue;
      if (positions_.try_emplace(name, bouts_.size()).second) bouts_.push_back({{name}});
      Bout& bout = bouts_[positions_[name]];
      if (std::optional<CaseVerdict> settled = verdict_by_status(name, before, after)) {
        bout.verdict = std::move(*settled);
      } else if (is_contended(before) || is_contended(after)) {
        bout.was_contended = true;
      } else {
        add_times(bout, before, after);
      }
    }
    if (!is_first) return;
    for (const Bout& bout : bouts_)
      figures_ += !bout.is_open() ? 0 : bout.has_compute || bout.was_contended ? 2 : 1;
  }

  static void add_times(Bout& bout, const Json& before, const Json& after) {
    bout.has_compute = bout.has_compute || has_own_compute(before) || has_own_compute(after);
    for (std::size_t i = 0; i < kFigures.size(); ++i) {
      bout.before[i].push_back(std::log(before["seconds"][kFigures[i]].get<double>()));
      bout.differences[i].push_back(std::log(after["seconds"][kFigures[i]].get<double>()) -
                                    bout.before[i].back());
    }
  }

  void look_at(Bout& bout, bool is_last) const {
    const std::optional<double> risk = risk_of_look(bout.differences[0].size(), figures_, is_last);
    if (!bout.is_open() || !risk) return;
    std::vector<FigureVerdict>& figures = bout.verdict.figures;
    figures.resize(bout.has_compute ? 2 : 1);
    for (std::size_t i = 0; i < figures.size(); ++i) {
      if (figures[i].outcome != Outcome::inconclusive) continue;
      const Difference difference = paired_difference(bout.differences[i]);
      const Interval interval = difference.interval(*risk);
      figures[i] = {rules_.decide(difference.value, interval), median(bout.before[i]), difference.value,
                    interval};
    }
    // A faster figure does not end it, since the other may yet prove slower.
    const auto has = [&](Outcome outcome) {
      return std::ranges::count(figures, outcome, &FigureVerdict::outcome) > 0;
    };
    if (is_last || has(Outcome::slower) || !has(Outcome::inconclusive)) bout.verdict.conclude();
  }

  std::array<const Contestant*, 2> sides_;
  const DuelRules& rules_;
  std::vector<Bout> bouts_;
  std::map<std::string, std::size_t> positions_;
  std::size_t figures_ = 0;
  std::random_device random_;
};

}  // namespace

Section duel(const Contestant& before, const Contestant& after, const DuelRules& rules) {
  return Duel(before, after, rules).fight();
}

}  // namespace warpmark
