// The words that let one element-wise body compile as C++, as CUDA and as OpenCL C.
//
// A family's `bodies.h` includes this and nothing else but other such headers. It has no namespaces,
// templates, references, overloads or default arguments, so its names start with the family's:
//
//   typedef struct { WARPMARK_GLOBAL float* a; WARPMARK_GLOBAL const float* b; } ScaleArguments;
//   WARPMARK_BODY void scale_element(ScaleArguments s, Index column, Index row) { s.a[column] = 2 *
//   s.b[column]; } WARPMARK_LOOP(scale_element, ScaleArguments)
//
// A launcher defines `WARPMARK_LOOP` and `WARPMARK_MINIMUM` its own way before it includes the bodies.
// Everywhere else they declare the handle that `Loops` takes, here `scale_element_loop`.
#ifndef WARPMARK_RUNTIME_BODY_H
#define WARPMARK_RUNTIME_BODY_H

#ifdef __OPENCL_C_VERSION__

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define WARPMARK_BODY static inline
#define WARPMARK_GLOBAL __global
typedef long Index;

#else

#include <math.h>  // NOLINT(modernize-deprecated-headers): bodies call `sqrt` and its kin as C does.

#include "kernels/runtime/loops.hpp"

#ifdef __CUDACC__
#define WARPMARK_BODY __host__ __device__ __forceinline__
#else
#define WARPMARK_BODY [[gnu::always_inline]] inline
#endif
#define WARPMARK_GLOBAL
using warpmark::Index;

#ifndef WARPMARK_LOOP
#define WARPMARK_LOOP(body, Arguments) inline constexpr warpmark::Loop<Arguments> body##_loop{#body};
/// For a body that returns a `double`.
#define WARPMARK_MINIMUM(body, Arguments) inline constexpr warpmark::Minimum<Arguments> body##_loop{#body};
#endif

#endif
#endif
