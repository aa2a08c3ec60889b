// What the OpenACC and OpenMP target sources share. A clause names its operator by a token, so each model's
// loop nests are in a file that is included once for each operator.
#pragma once

#include "kernels/reduction/reduction.hpp"

namespace warpmark::reduction {

/// For the reducers of this module, `Nests` has a static function for each `Level`, of the same name. A
/// reduction over gangs gives one number for each construct, and leaves it on the host, so there `totals` is
/// host memory.
template <template <class> class Nests>
void run_nest(const Job& job) {
  with_reducer(job, [&]<class Reduce>(Reduce) {
    using T = Reduce::Value;
    [[maybe_unused]] const auto run = [&](auto nest) {
      nest(static_cast<const T*>(job.values), static_cast<T*>(job.totals), static_cast<int>(job.gangs),
           static_cast<int>(job.workers), static_cast<int>(job.lanes));
    };
    if constexpr (requires { Nests<Reduce>::all; }) {
      switch (job.level) {
        case Level::gang:
          return run(Nests<Reduce>::gang);
        case Level::worker:
          return run(Nests<Reduce>::worker);
        case Level::vector:
          return run(Nests<Reduce>::vector);
        case Level::gang_worker:
          return run(Nests<Reduce>::gang_worker);
        case Level::worker_vector:
          return run(Nests<Reduce>::worker_vector);
        case Level::gang_vector:
          return run(Nests<Reduce>::gang_vector);
        case Level::all:
          return run(Nests<Reduce>::all);
      }
    }
  });
}

}  // namespace warpmark::reduction
