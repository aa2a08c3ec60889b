// Bodies that test the launchers themselves.
#ifndef WARPMARK_TESTS_BODIES_H
#define WARPMARK_TESTS_BODIES_H

#include "kernels/runtime/body.h"

typedef struct {
  WARPMARK_GLOBAL const double* from;
  WARPMARK_GLOBAL double* to;
  Index pitch;
} TestGrid;

/// An element that is visited twice, or never, shows in the sum.
WARPMARK_BODY void test_add(TestGrid g, Index column, Index row) {
  g.to[row * g.pitch + column] += g.from[row * g.pitch + column];
}
WARPMARK_LOOP(test_add, TestGrid)

WARPMARK_BODY void test_negate(TestGrid g, Index column, Index row) {
  g.to[row * g.pitch + column] = -g.from[row * g.pitch + column];
}
WARPMARK_LOOP(test_negate, TestGrid)

WARPMARK_BODY double test_value(TestGrid g, Index column, Index row) {
  return g.from[row * g.pitch + column];
}
WARPMARK_MINIMUM(test_value, TestGrid)

#endif
