#ifndef WARPMARK_TRIAD_BODIES_H
#define WARPMARK_TRIAD_BODIES_H

#include "kernels/runtime/body.h"

typedef struct {
  WARPMARK_GLOBAL float* a;
  WARPMARK_GLOBAL const float* b;
  WARPMARK_GLOBAL const float* c;
  Index n;
  Index part;
  float scale;
} TriadArguments;

enum { kTriadParts = 4 };  // NOLINT(performance-enum-size): C has no such sizes.

/// One element of each part, with all loads before any store. A single element for each thread would leave
/// too few loads in flight, and a tenth of a GPU's bandwidth unused.
WARPMARK_BODY void triad_elements(TriadArguments t, Index first, Index row) {
  (void)row;
  float sums[kTriadParts];
  for (int i = 0; i < kTriadParts; ++i) {
    const Index at = first + i * t.part < t.n ? first + i * t.part : t.n - 1;
    sums[i] = t.b[at] + t.scale * t.c[at];
  }
  for (int i = 0; i < kTriadParts; ++i) {
    if (first + i * t.part < t.n) t.a[first + i * t.part] = sums[i];
  }
}
WARPMARK_LOOP(triad_elements, TriadArguments)

#endif
