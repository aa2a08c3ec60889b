#include "harness/analysis/roofline.hpp"

#include <algorithm>

#include "harness/formats/run_document.hpp"

namespace warpmark {
namespace {

double number_or_zero(const Json& value) { return value.is_number() ? value.get<double>() : 0; }

/// A CPU has no matrix units of its own to measure.
std::string arithmetic_on(bool on_gpu, const std::string& declared) {
  if (on_gpu || !declared.starts_with("gemm_")) return declared;
  return declared == "gemm_fp64" ? "fp64" : "fp32";
}

}  // namespace

void note_ceiling(Ceilings& ceilings, const Json& each) {
  const Json& probe = member(each, "probe");
  const double rate = number_or_zero(member(probe, "rate"));
  if (const std::string name = text_in(probe, "ceiling"); !name.empty() && rate > 0 && !is_contended(each)) {
    ceilings[name] = rate;
  }
}

Json roofline_of(const Json& each, const Json& machine, const Ceilings& ceilings) {
  const double seconds = number_or_zero(member(each, "seconds", "compute"));
  const double bytes = number_or_zero(member(each, "work", "bytes"));
  if (seconds <= 0 || bytes <= 0 || !member(each, "probe").is_null()) return nullptr;

  const bool on_gpu = ran_on_gpu(each);
  const bool on_one_core = member(each, "threads") == 1 && member(machine, "cpu", "usable_cores") != 1;
  const std::string side = on_gpu ? "gpu." : on_one_core ? "core." : "cpu.";
  const auto ceiling = [&](const std::string& name) {
    return ceilings.contains(name) ? ceilings.at(name) : 0;
  };
  // Reading is the faster on a GPU, and a streaming copy often on a CPU.
  const std::string memory = side + (ceiling(side + "copy") > ceiling(side + "memory") ? "copy" : "memory");
  if (ceiling(memory) == 0) return nullptr;
  const std::string arithmetic = side + arithmetic_on(on_gpu, text_in(member(each, "work"), "arithmetic"));

  const double operations = number_or_zero(member(each, "work", "operations"));
  const double memory_share = bytes / seconds / ceiling(memory);
  const double arithmetic_share = ceiling(arithmetic) > 0 ? operations / seconds / ceiling(arithmetic) : 0;
  const double share = std::max(memory_share, arithmetic_share);
  const double working_set = number_or_zero(member(each, "work", "working_set"));
  const double cache =
      number_or_zero(on_gpu ? member(machine, "gpu", "l2_bytes") : member(machine, "cpu", "cache_bytes"));
  return {{"side", on_gpu ? "gpu" : "cpu"},
          {"bound", arithmetic_share > memory_share ? arithmetic : memory},
          {"memory", memory},
          {"arithmetic", ceiling(arithmetic) > 0 ? Json(arithmetic) : Json()},
          {"share", share},
          {"intensity", operations / bytes},
          {"operations_per_second", operations / seconds},
          {"bytes_per_second", bytes / seconds},
          {"fits_in_cache", working_set > 0 && working_set <= cache},
          {"above_roof", share > 1}};
}

}  // namespace warpmark
