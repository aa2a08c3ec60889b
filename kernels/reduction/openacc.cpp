// OpenACC's own reductions, on gang, worker and vector loops.
#include "kernels/reduction/directives.hpp"
#include "kernels/runtime/launchers/routine.hpp"

namespace warpmark::reduction {
namespace {

template <class Reduce>
struct Nests {};

#define OPERATION sum
#define OPERATOR +
#include "kernels/reduction/openacc_nests.inc"

const OwnRoutine entry("reduction", run_nest<Nests>);

}  // namespace
}  // namespace warpmark::reduction
