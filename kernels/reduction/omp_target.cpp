// OpenMP's own reductions: teams stand for gangs, threads for workers and SIMD lanes for the vector.
#include "kernels/reduction/directives.hpp"
#include "kernels/runtime/launchers/routine.hpp"

namespace warpmark::reduction {
namespace {

template <class Reduce>
struct Nests {};

#define OPERATION sum
#define OPERATOR +
#include "kernels/reduction/omp_target_nests.inc"

const OwnRoutine entry("reduction", run_nest<Nests>);

}  // namespace
}  // namespace warpmark::reduction
