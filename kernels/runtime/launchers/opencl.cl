// Makes a kernel of each body. It comes before a family's `bodies.h` or `opencl*.cl`.
#include "kernels/runtime/launchers/grid.h"

// A kernel's parameters may not hold pointers, so they arrive as plain words.
typedef struct {
  ulong words[WARPMARK_WORDS];
} LoopWords;

#define WARPMARK_KERNEL(name) __kernel void name(LoopWords words)
/// Declares `name`, of type `Arguments`, at the start of a kernel.
#define WARPMARK_ARGUMENTS(Arguments, name) \
  const union {                             \
    LoopWords words;                        \
    Arguments arguments;                    \
  } name##_words = {words};                 \
  const Arguments name = name##_words.arguments

#define WARPMARK_GROUPS(body, Arguments)                                           \
  typedef struct {                                                                 \
    LoopGrid grid;                                                                 \
    Arguments arguments;                                                           \
  } body##_parameters;                                                             \
  __attribute__((reqd_work_group_size(WARPMARK_LANES, 1, 1))) WARPMARK_KERNEL(body##_kernel)

#define WARPMARK_LOOP(body, Arguments)                                                                \
  WARPMARK_GROUPS(body, Arguments) {                                                                  \
    WARPMARK_ARGUMENTS(body##_parameters, p);                                                         \
    Index column, row;                                                                                \
    if (locate_lane(p.grid, get_group_id(0), get_local_id(0), &column, &row)) body(p.arguments, column, row); \
  }

#define WARPMARK_MINIMUM(body, Arguments)                                                      \
  WARPMARK_GROUPS(body, Arguments) {                                                           \
    WARPMARK_ARGUMENTS(body##_parameters, p);                                                  \
    __local double least[WARPMARK_LANES];                                                      \
    const unsigned lane = get_local_id(0);                                                     \
    double own = HUGE_VAL;                                                                     \
    for (unsigned tile = get_group_id(0); tile < p.grid.tiles; tile += p.grid.groups) {        \
      Index column, row;                                                                       \
      if (locate_lane(p.grid, tile, lane, &column, &row)) own = fmin(own, body(p.arguments, column, row)); \
    }                                                                                          \
    least[lane] = own;                                                                         \
    for (unsigned rest = WARPMARK_LANES / 2; rest > 0; rest /= 2) {                            \
      barrier(CLK_LOCAL_MEM_FENCE);                                                            \
      if (lane < rest) least[lane] = fmin(least[lane], least[lane + rest]);                    \
    }                                                                                          \
    if (lane == 0) p.grid.least[get_group_id(0)] = least[0];                                   \
  }
