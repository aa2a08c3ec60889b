#ifndef WARPMARK_TRIAD_BODIES_H
#define WARPMARK_TRIAD_BODIES_H

#include "kernels/runtime/body.h"

typedef struct {
  WARPMARK_GLOBAL float* a;
  WARPMARK_GLOBAL const float* b;
  WARPMARK_GLOBAL const float* c;
  float scale;
} TriadArguments;

WARPMARK_BODY void triad_element(TriadArguments t, Index i, Index row) {
  (void)row;
  t.a[i] = t.b[i] + t.scale * t.c[i];
}
WARPMARK_LOOP(triad_element, TriadArguments)

#endif
