// The operations that suites do not run. The driver takes seconds to compile them, so they are a module
// apart.
#include "kernels/reduction/directives.hpp"
#include "kernels/runtime/launchers/routine.hpp"

namespace warpmark::reduction {
namespace {

template <class Reduce>
struct Nests {};

#define OPERATION product
#define OPERATOR *
#include "kernels/reduction/openacc_nests.inc"
#define OPERATION min
#define OPERATOR min
#include "kernels/reduction/openacc_nests.inc"
#define OPERATION max
#define OPERATOR max
#include "kernels/reduction/openacc_nests.inc"
#define OPERATION logical_and
#define OPERATOR &&
#include "kernels/reduction/openacc_nests.inc"
#define OPERATION logical_or
#define OPERATOR ||
#include "kernels/reduction/openacc_nests.inc"

const OwnRoutine entry("reduction-others", run_nest<Nests>);

}  // namespace
}  // namespace warpmark::reduction
