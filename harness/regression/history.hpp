// The series of one lineage, with the decisions that bear on them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "harness/analysis/gate.hpp"
#include "harness/regression/lineage.hpp"

namespace warpmark {

/// What a track can follow: `kFigures`, and then the fastest sample of `total`.
inline constexpr std::array<const char*, 3> kTracked{"total", "compute", "fastest"};
inline constexpr std::size_t kFastest = 2;

struct Point {
  /// A position in the lineage.
  std::uint32_t run = 0;
  std::int32_t version = 0;
  /// Logarithms, in the order of `kTracked`. `total` stands in for one that is unknown.
  std::array<double, 3> values{};
};

/// A track, and the run of each of its earlier points.
struct PlacedTrack {
  Track track;
  std::vector<std::uint32_t> runs;
};

class History {
 public:
  History(Store& store, Lineage lineage);

  [[nodiscard]] const Lineage& lineage() const { return lineage_; }
  [[nodiscard]] std::optional<std::size_t> position_of(const std::string& run_id) const;
  /// Under their newest names, without the runs that are set aside.
  [[nodiscard]] const std::map<std::string, std::vector<Point>>& series() const { return series_; }

  /// The points before run `end` that are comparable with one of `version`.
  [[nodiscard]] std::span<const Point> points(const std::string& name, std::size_t end, int version) const;
  /// Those points and then `newest`.
  [[nodiscard]] PlacedTrack track(const std::string& name, std::size_t figure, const Point& newest) const;

  [[nodiscard]] std::string newest_name(const std::string& name) const;
  /// Whether the case was retired, and has had no run since.
  [[nodiscard]] bool is_retired(const std::string& name, const RunInfo& last_seen) const;
  /// Those in force that concern a case, oldest first.
  [[nodiscard]] std::span<const Json> decisions_on(const std::string& name) const;

 private:
  void apply(const Json& decision, std::size_t figure, std::size_t newest, PlacedTrack& placed) const;

  Lineage lineage_;
  std::map<std::string, std::size_t> positions_;
  std::map<std::string, std::string> new_names_;
  std::map<std::string, std::vector<Json>> decisions_;
  std::map<std::string, std::vector<Point>> series_;
};

/// The level, noise and change points of each of these series, as `warpmark history` writes them.
std::vector<Json> describe_series(const History& history, const std::vector<std::string>& names);

/// A record with an id and the time, to be completed and saved.
Json new_decision(std::string_view kind);

}  // namespace warpmark
