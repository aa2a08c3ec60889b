#include "harness/analysis/derived_figures.hpp"

#include "harness/analysis/crossing.hpp"

namespace warpmark {

void add_derived_figures(std::vector<Json>& cases, const Json& machine, Ceilings ceilings,
                         std::optional<double> fraction) {
  for (const Json& each : cases) note_ceiling(ceilings, each);
  for (Json& each : cases) {
    each["roofline"] = roofline_of(each, machine, ceilings);
    Json& speedup = each["speedup"];
    if (!fraction || speedup["total"].is_null()) continue;
    speedup["program"] = {{"fraction", *fraction},
                          {"total", program_speedup(speedup["total"], *fraction)},
                          {"compute", program_speedup(speedup["compute"], *fraction)}};
  }
}

}  // namespace warpmark
