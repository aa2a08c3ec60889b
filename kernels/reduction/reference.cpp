// The loop nest as it stands, in double precision, which holds every int32 and float exactly.
#include <algorithm>

#include "kernels/reduction/reduction.hpp"

namespace warpmark::reduction {
namespace {

double combined(Operation operation, double total, double value) {
  switch (operation) {
    case Operation::sum:
      return total + value;
    case Operation::product:
      return total * value;
    case Operation::min:
      return std::min(total, value);
    case Operation::max:
      return std::max(total, value);
    case Operation::logical_and:
      return total != 0 && value != 0 ? 1 : 0;
    default:
      return total != 0 || value != 0 ? 1 : 0;
  }
}

}  // namespace

void reference(const Job& job) {
  with_type(job.type, [&]<class T>(T) {
    const T* next = static_cast<const T*>(job.values);
    std::vector<double> totals(job.results());
    for (std::size_t gang = 0; gang < job.gangs; ++gang) {
      for (std::size_t worker = 0; worker < job.workers; ++worker) {
        for (std::size_t lane = 0; lane < job.lanes; ++lane) {
          const auto [result, place] = job.place_of(gang, worker, lane);
          const double value = *next++;
          const double first = job.is_logical() ? combined(job.operation, value, value) : value;
          totals[result] = place == 0 ? first : combined(job.operation, totals[result], value);
        }
      }
    }
    std::ranges::transform(totals, static_cast<T*>(job.totals),
                           [](double total) { return static_cast<T>(total); });
  });
}

}  // namespace warpmark::reduction
