#include "harness/regression/history.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/digest.hpp"
#include "harness/formats/dates.hpp"

namespace warpmark {
namespace {

Json describe_changes(const Levels& found, std::span<const Point> points, const std::vector<RunInfo>& runs) {
  Json changes = Json::array();
  for (std::size_t i = 1; i < found.levels.size(); ++i) {
    const Level& level = found.levels[i];
    const RunInfo& run = runs[points[level.first].run];
    changes.push_back({{"index", level.first},
                       {"commit", text_or_null(run.commit)},
                       {"ratio", std::exp(level.value - found.levels[i - 1].value)},
                       {"last_commit_before", text_or_null(runs[points[level.first - 1].run].commit)},
                       {"run", run.id},
                       {"started", run.started}});
  }
  return changes;
}

Json describe_one(const History& history, const std::string& name) {
  const std::vector<RunInfo>& runs = history.lineage().runs;
  const std::span<const Point> points = history.points(name, runs.size(), 0);
  const auto levels_of = [&](std::size_t figure) {
    std::vector<double> values(points.size());
    std::ranges::transform(points, values.begin(),
                           [figure](const Point& point) { return point.values[figure]; });
    return find_levels(values);
  };
  const Levels total = levels_of(0);
  const bool has_compute = points.back().values[0] != points.back().values[1];
  Json decisions = Json::array();
  std::ranges::copy_if(history.decisions_on(name), std::back_inserter(decisions),
                       [](const Json& each) { return each["kind"] != "recheck"; });
  return {{"name", name},
          {"machine", runs[0].machine},
          {"suite", text_or_null(runs[0].suite)},
          {"branch", history.lineage().branch},
          {"points", points.size()},
          {"newest", std::exp(points.back().values[0])},
          {"level", std::exp(total.levels.back().value)},
          {"noise", points.size() > 2 ? Json(total.noise) : Json()},
          {"changes", describe_changes(total, points, runs)},
          {"compute_changes", has_compute ? describe_changes(levels_of(1), points, runs) : Json()},
          {"decisions", decisions}};
}

}  // namespace

std::vector<Json> describe_series(const History& history, const std::vector<std::string>& names) {
  std::vector<Json> described(names.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < names.size(); ++i) described[i] = describe_one(history, names[i]);
  return described;
}

Json new_decision(std::string_view kind) {
  return {{"id", random_id()}, {"kind", kind}, {"made", now()}, {"undone", nullptr}};
}

History::History(Store& store, Lineage lineage) : lineage_(std::move(lineage)) {
  for (const RunInfo& run : lineage_.runs) positions_.emplace(run.id, positions_.size());
  std::vector<Json> decisions = store.decisions();
  std::erase_if(decisions, [](const Json& each) { return !member(each, "undone").is_null(); });
  for (const Json& each : decisions) {
    if (each["kind"] != "rename") continue;
    const std::string from = text_in(each, "case");
    const std::string to = text_in(each, "to");
    for (auto& [old, current] : new_names_) current = current == from ? to : current;
    new_names_[from] = to;
  }
  for (Json& each : decisions) decisions_[newest_name(text_in(each, "case"))].push_back(std::move(each));

  const std::map<std::int64_t, std::string> names = store.series_names();
  std::unordered_map<std::int64_t, std::vector<Point>*> by_number;
  store.read_points(lineage_.runs, [&](std::size_t run, const StoredPoint& stored) {
    if (!lineage_.runs[run].aside.empty()) return;
    std::vector<Point>*& points = by_number[stored.series];
    // A run that is being stored just now may bring a name that was not there a moment ago.
    if (points == nullptr && !names.contains(stored.series)) return;
    if (points == nullptr) points = &series_[newest_name(names.at(stored.series))];
    if (!points->empty() && points->back().run == run) return;
    const double total = std::log(stored.total);
    const auto or_total = [total](double seconds) { return seconds > 0 ? std::log(seconds) : total; };
    points->push_back({static_cast<std::uint32_t>(run),
                       stored.version,
                       {total, or_total(stored.compute), or_total(stored.fastest)}});
  });
}

std::optional<std::size_t> History::position_of(const std::string& run_id) const {
  const auto found = positions_.find(run_id);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

std::string History::newest_name(const std::string& name) const {
  const auto found = new_names_.find(name);
  return found == new_names_.end() ? name : found->second;
}

std::span<const Json> History::decisions_on(const std::string& name) const {
  const auto found = decisions_.find(newest_name(name));
  return found == decisions_.end() ? std::span<const Json>() : found->second;
}

bool History::is_retired(const std::string& name, const RunInfo& last_seen) const {
  return std::ranges::any_of(decisions_on(name), [&](const Json& each) {
    return each["kind"] == "retire" &&
           read_date(text_in(each, "last_seen")).day_first >= read_date(last_seen.started).day_first;
  });
}

std::span<const Point> History::points(const std::string& name, std::size_t end, int version) const {
  const auto found = series_.find(newest_name(name));
  if (found == series_.end()) return {};
  const std::span<const Point> before(found->second.begin(),
                                      std::ranges::lower_bound(found->second, end, {}, &Point::run));
  const auto other = std::ranges::find_if(before.rbegin(), before.rend(), [&](const Point& point) {
    version = version == 0 ? point.version : version;
    return point.version != 0 && point.version != version;
  });
  return {other.base(), before.end()};
}

PlacedTrack History::track(const std::string& name, std::size_t figure, const Point& newest) const {
  PlacedTrack placed;
  for (const Point& point : points(name, newest.run, newest.version)) {
    placed.track.values.push_back(point.values[figure]);
    placed.runs.push_back(point.run);
  }
  placed.track.values.push_back(newest.values[figure]);
  for (const Json& decision : decisions_on(name)) apply(decision, figure, newest.run, placed);
  return placed;
}

void History::apply(const Json& decision, std::size_t figure, std::size_t newest, PlacedTrack& placed) const {
  const std::optional<std::size_t> run = position_of(text_in(decision, "run"));
  if (!run || *run > newest) return;
  const auto point_from = [&](std::size_t position) -> std::size_t {
    return std::ranges::lower_bound(placed.runs, position) - placed.runs.begin();
  };
  const std::size_t since = point_from(position_of(text_in(decision, "since")).value_or(*run));
  Track& track = placed.track;
  if (decision["kind"] == "accept") {
    track.accepted = std::max(track.accepted, since);
    track.slow_since.reset();
    return;
  }
  const Json& floor = member(decision, "floors", kTracked[figure]);
  if (decision["kind"] != "recheck" || *run == newest || !lineage_.runs[*run].aside.empty()) return;
  if (member(decision, "verdict") == "same") track.slow_since.reset();
  if (!floor.is_number() || since <= track.accepted || since >= placed.runs.size()) return;
  // A confirmed slowdown holds until a night falls back below half of it.
  const auto holds = [limit = std::log(floor.get<double>())](double value) { return value > limit; };
  const auto later = std::span(track.values).first(placed.runs.size()).subspan(point_from(*run + 1));
  track.slow_since = std::ranges::all_of(later, holds) ? std::optional(since) : std::nullopt;
}

}  // namespace warpmark
