// The stages of the shallow-water scheme, a triangle at a time, for every programming model.
//
// A field of several components holds each in a plane of its own, `pitch` elements after the one before.
#ifndef WARPMARK_TSUNAMI_BODIES_H
#define WARPMARK_TSUNAMI_BODIES_H

#include "kernels/runtime/body.h"

// NOLINTBEGIN(modernize-*): OpenCL C reads this too.
#define TSUNAMI_GRAVITY 9.8
/// Keeps divisors and roots off zero, where a GPU takes a slow path, and is lost in any sum that matters.
#define TSUNAMI_TINY 1e-200
/// A gauge's peak moves only for a rise of more than this, in metres, so that rounding never dates it.
#define TSUNAMI_LEAST_RISE 1e-9

/// What lies across an edge is one of these, or else four times the neighbour plus the neighbour's edge.
#define TSUNAMI_WALL (-1)
#define TSUNAMI_INLET (-2)

/// The planes of `geometry`: `TsunamiWeights`, the first two `TsunamiNormal`, the scale of urgency, and the
/// bed.
#define TSUNAMI_WEIGHTS 0
#define TSUNAMI_NORMALS 4
#define TSUNAMI_URGENCY_SCALE 8
#define TSUNAMI_BED 9
#define TSUNAMI_GEOMETRY_PLANES 10

typedef double TsunamiReal;

WARPMARK_BODY double tsunami_where(bool condition, double a, double b) { return condition ? a : b; }
#ifndef TSUNAMI_HAS_OWN_ARITHMETIC
// `fmin` and `fmax` cost more, for their care of NaN.
WARPMARK_BODY double tsunami_min(double a, double b) { return a < b ? a : b; }
WARPMARK_BODY double tsunami_max(double a, double b) { return a < b ? b : a; }
WARPMARK_BODY double tsunami_inverse(double x) { return 1 / x; }
WARPMARK_BODY double tsunami_sqrt(double x) { return sqrt(x); }
#endif

/// Less a third of a number's upper bits, this gives those of its inverse cube root to within 4%.
#define TSUNAMI_CBRT_SEED 0x553ef0ff

WARPMARK_BODY double tsunami_rough_inverse_cbrt(double x) {
  union {
    double number;
    Index bits;
  } word = {x};
  word.bits = (Index)(TSUNAMI_CBRT_SEED - (int)(word.bits >> 32) / 3) << 32;
  return word.number;
}

#include "kernels/tsunami/equations-inl.h"

/// The water outside a boundary edge. A wall mirrors the flow. An inlet has the incident wave's stage over
/// the same bed, and only the normal part of the inside momentum.
WARPMARK_BODY TsunamiWater tsunami_outside(TsunamiWater in, TsunamiNormal normal, bool is_inlet,
                                           double inlet_stage) {
  const double across = (in.u * normal.x + in.v * normal.y) * tsunami_inverse(tsunami_square(normal));
  const TsunamiWater mirrored = {in.stage, in.depth, in.u - 2 * across * normal.x,
                                 in.v - 2 * across * normal.y};
  if (!is_inlet) return mirrored;
  const double bed = in.stage - in.depth;
  const double depth = tsunami_max(inlet_stage - bed, 0);
  const double speed = depth > 0 ? across * in.depth * tsunami_inverse(depth) : 0;
  const TsunamiWater incident = {depth > 0 ? inlet_stage : bed, depth, speed * normal.x, speed * normal.y};
  return incident;
}

WARPMARK_BODY TsunamiState tsunami_load_state(WARPMARK_GLOBAL const double* at, Index pitch) {
  const TsunamiState state = {at[0], at[pitch], at[2 * pitch]};
  return state;
}

WARPMARK_BODY void tsunami_store_state(TsunamiState state, WARPMARK_GLOBAL double* at, Index pitch) {
  at[0] = state.stage;
  at[pitch] = state.x_momentum;
  at[2 * pitch] = state.y_momentum;
}

WARPMARK_BODY TsunamiWater tsunami_load_water(WARPMARK_GLOBAL const double* at, Index pitch) {
  const TsunamiWater water = {at[0], at[pitch], at[2 * pitch], at[3 * pitch]};
  return water;
}

WARPMARK_BODY void tsunami_store_water(TsunamiWater water, WARPMARK_GLOBAL double* at, Index pitch) {
  at[0] = water.stage;
  at[pitch] = water.depth;
  at[2 * pitch] = water.u;
  at[3 * pitch] = water.v;
}

WARPMARK_BODY TsunamiWeights tsunami_load_weights(WARPMARK_GLOBAL const double* geometry, Index pitch) {
  WARPMARK_GLOBAL const double* at = geometry + TSUNAMI_WEIGHTS * pitch;
  const TsunamiWeights weights = {at[0], at[pitch], at[2 * pitch], at[3 * pitch]};
  return weights;
}

WARPMARK_BODY TsunamiNormals tsunami_load_normals(WARPMARK_GLOBAL const double* geometry, Index pitch) {
  WARPMARK_GLOBAL const double* at = geometry + TSUNAMI_NORMALS * pitch;
  return tsunami_normals(at[0], at[pitch], at[2 * pitch], at[3 * pitch]);
}

typedef struct {
  WARPMARK_GLOBAL const double* vertices;
  WARPMARK_GLOBAL const int* corners;
  WARPMARK_GLOBAL const int* across;
  WARPMARK_GLOBAL const double* bed;
  WARPMARK_GLOBAL const double* first_stage;
  WARPMARK_GLOBAL double* geometry;
  WARPMARK_GLOBAL double* state;
  WARPMARK_GLOBAL double* added;
  Index pitch;
} TsunamiStartArguments;

typedef struct {
  double x, y;
} TsunamiOffset;

/// Map coordinates are large, so positions are only ever taken from a nearby vertex.
WARPMARK_BODY TsunamiOffset tsunami_corner(TsunamiStartArguments s, Index triangle, int corner,
                                           Index origin) {
  const Index vertex = s.corners[3 * triangle + corner];
  const TsunamiOffset offset = {s.vertices[2 * vertex] - s.vertices[2 * origin],
                                s.vertices[2 * vertex + 1] - s.vertices[2 * origin + 1]};
  return offset;
}

WARPMARK_BODY Index tsunami_neighbour(WARPMARK_GLOBAL const int* across, Index triangle, int edge) {
  const int link = across[3 * triangle + edge];
  return link < 0 ? triangle : link >> 2;
}

WARPMARK_BODY TsunamiOffset tsunami_neighbours_centroid(TsunamiStartArguments s, Index triangle, int edge) {
  const Index origin = s.corners[3 * triangle];
  const Index neighbour = tsunami_neighbour(s.across, triangle, edge);
  const TsunamiOffset a = tsunami_corner(s, neighbour, 0, origin);
  const TsunamiOffset b = tsunami_corner(s, neighbour, 1, origin);
  const TsunamiOffset c = tsunami_corner(s, neighbour, 2, origin);
  const TsunamiOffset centroid = {(a.x + b.x + c.x) / 3, (a.y + b.y + c.y) / 3};
  return centroid;
}

/// Works out a triangle's geometry, and sets its water at rest.
WARPMARK_BODY void tsunami_start(TsunamiStartArguments s, Index triangle, Index row) {
  (void)row;
  const TsunamiOffset b = tsunami_corner(s, triangle, 1, s.corners[3 * triangle]);
  const TsunamiOffset c = tsunami_corner(s, triangle, 2, s.corners[3 * triangle]);
  const TsunamiOffset middle0 = {(b.x + c.x) / 6, (b.y + c.y) / 6};
  const TsunamiOffset middle1 = {(c.x - 2 * b.x) / 6, (c.y - 2 * b.y) / 6};
  const TsunamiOffset middle2 = {(b.x - 2 * c.x) / 6, (b.y - 2 * c.y) / 6};
  const TsunamiOffset n0 = tsunami_neighbours_centroid(s, triangle, 0);
  const TsunamiOffset n1 = tsunami_neighbours_centroid(s, triangle, 1);
  const TsunamiOffset n2 = tsunami_neighbours_centroid(s, triangle, 2);
  const TsunamiOffset p = {n1.x - n0.x, n1.y - n0.y};
  const TsunamiOffset q = {n2.x - n0.x, n2.y - n0.y};
  // Centroids on one line span no plane. That covers two boundary edges, where the limiter allows no slope
  // anyway.
  const double span = p.x * q.y - p.y * q.x;
  const double per_span = fabs(span) > 1e-9 * (p.x * p.x + p.y * p.y + q.x * q.x + q.y * q.y) ? 1 / span : 0;
  WARPMARK_GLOBAL double* weights = s.geometry + TSUNAMI_WEIGHTS * s.pitch + triangle;
  weights[0] = (q.y * middle0.x - q.x * middle0.y) * per_span;
  weights[s.pitch] = (p.x * middle0.y - p.y * middle0.x) * per_span;
  weights[2 * s.pitch] = (q.y * middle1.x - q.x * middle1.y) * per_span;
  weights[3 * s.pitch] = (p.x * middle1.y - p.y * middle1.x) * per_span;

  const double per_area = 2 / (b.x * c.y - b.y * c.x);
  const TsunamiNormals normals =
      tsunami_normals((c.y - b.y) * per_area, (b.x - c.x) * per_area, -c.y * per_area, c.x * per_area);
  WARPMARK_GLOBAL double* stored = s.geometry + TSUNAMI_NORMALS * s.pitch + triangle;
  stored[0] = normals.of[0].x;
  stored[s.pitch] = normals.of[0].y;
  stored[2 * s.pitch] = normals.of[1].x;
  stored[3 * s.pitch] = normals.of[1].y;
  const double radius_squared = tsunami_min3(middle0.x * middle0.x + middle0.y * middle0.y,
                                             middle1.x * middle1.x + middle1.y * middle1.y,
                                             middle2.x * middle2.x + middle2.y * middle2.y);
  s.geometry[TSUNAMI_URGENCY_SCALE * s.pitch + triangle] =
      1 / (radius_squared * tsunami_square(normals.of[0]) * tsunami_square(normals.of[1]) *
           tsunami_square(normals.of[2]));
  s.geometry[TSUNAMI_BED * s.pitch + triangle] = s.bed[triangle];

  const TsunamiState at_rest = {s.first_stage[triangle], 0, 0};
  tsunami_store_state(at_rest, s.state + triangle, s.pitch);
  s.added[triangle] = 0;
}
WARPMARK_LOOP(tsunami_start, TsunamiStartArguments)

typedef struct {
  WARPMARK_GLOBAL const int* across;
  WARPMARK_GLOBAL const double* bed;
  WARPMARK_GLOBAL const double* geometry;
  WARPMARK_GLOBAL double* state;
  WARPMARK_GLOBAL double* step_start;
  WARPMARK_GLOBAL double* water;
  /// The `water` of each edge in turn.
  WARPMARK_GLOBAL double* edges;
  WARPMARK_GLOBAL double* rates;
  WARPMARK_GLOBAL double* urgency;
  WARPMARK_GLOBAL double* added;
  Index pitch;
  double beta, dry_depth, drag, inlet_stage, dt;
  /// Of a stage in its step.
  double share;
} TsunamiStageArguments;

WARPMARK_BODY double tsunami_depth_across(TsunamiStageArguments s, Index triangle, int edge) {
  const int link = s.across[3 * triangle + edge];
  return link < 0 ? 0 : s.state[link >> 2] - s.bed[link >> 2];
}

WARPMARK_BODY void tsunami_protect_stage(TsunamiStageArguments s, Index triangle, Index row) {
  (void)row;
  TsunamiState state = tsunami_load_state(s.state + triangle, s.pitch);
  const double depth = state.stage - s.bed[triangle];
  const double wettest =
      tsunami_max3(tsunami_depth_across(s, triangle, 0), tsunami_depth_across(s, triangle, 1),
                   tsunami_depth_across(s, triangle, 2));
  state.x_momentum = tsunami_protect(state.x_momentum, depth, wettest, s.dry_depth);
  state.y_momentum = tsunami_protect(state.y_momentum, depth, wettest, s.dry_depth);
  s.state[s.pitch + triangle] = state.x_momentum;
  s.state[2 * s.pitch + triangle] = state.y_momentum;
  tsunami_store_water(tsunami_water(state, s.bed[triangle], s.dry_depth), s.water + triangle, s.pitch);
}
WARPMARK_LOOP(tsunami_protect_stage, TsunamiStageArguments)

WARPMARK_BODY void tsunami_reconstruct_stage(TsunamiStageArguments s, Index triangle, Index row) {
  (void)row;
  const TsunamiTrio around = {
      {tsunami_load_water(s.water + tsunami_neighbour(s.across, triangle, 0), s.pitch),
       tsunami_load_water(s.water + tsunami_neighbour(s.across, triangle, 1), s.pitch),
       tsunami_load_water(s.water + tsunami_neighbour(s.across, triangle, 2), s.pitch)}};
  const TsunamiTrio edges =
      tsunami_reconstruct(tsunami_load_water(s.water + triangle, s.pitch), around,
                          tsunami_load_weights(s.geometry + triangle, s.pitch), s.beta, s.dry_depth);
  tsunami_store_water(edges.at[0], s.edges + triangle, s.pitch);
  tsunami_store_water(edges.at[1], s.edges + 4 * s.pitch + triangle, s.pitch);
  tsunami_store_water(edges.at[2], s.edges + 8 * s.pitch + triangle, s.pitch);
}
WARPMARK_LOOP(tsunami_reconstruct_stage, TsunamiStageArguments)

WARPMARK_BODY TsunamiWater tsunami_water_across(TsunamiStageArguments s, int link, TsunamiWater in,
                                                TsunamiNormal normal) {
  if (link < 0) return tsunami_outside(in, normal, link == TSUNAMI_INLET, s.inlet_stage);
  return tsunami_load_water(s.edges + 4 * s.pitch * (link & 3) + (link >> 2), s.pitch);
}

WARPMARK_BODY void tsunami_flux_stage(TsunamiStageArguments s, Index triangle, Index row) {
  (void)row;
  WARPMARK_GLOBAL const int* links = s.across + 3 * triangle;
  const TsunamiNormals normals = tsunami_load_normals(s.geometry + triangle, s.pitch);
  const TsunamiTrio inside = {{tsunami_load_water(s.edges + triangle, s.pitch),
                               tsunami_load_water(s.edges + 4 * s.pitch + triangle, s.pitch),
                               tsunami_load_water(s.edges + 8 * s.pitch + triangle, s.pitch)}};
  const TsunamiTrio outside = {{tsunami_water_across(s, links[0], inside.at[0], normals.of[0]),
                                tsunami_water_across(s, links[1], inside.at[1], normals.of[1]),
                                tsunami_water_across(s, links[2], inside.at[2], normals.of[2])}};
  const TsunamiChange change =
      tsunami_change(tsunami_load_water(s.water + triangle, s.pitch), inside, outside, normals,
                     s.geometry[TSUNAMI_URGENCY_SCALE * s.pitch + triangle]);
  tsunami_store_state(change.rate, s.rates + triangle, s.pitch);
  s.urgency[triangle] = change.urgency;
}
WARPMARK_LOOP(tsunami_flux_stage, TsunamiStageArguments)

WARPMARK_BODY double tsunami_negated_urgency(TsunamiStageArguments s, Index triangle, Index row) {
  (void)row;
  return -s.urgency[triangle];
}
WARPMARK_MINIMUM(tsunami_negated_urgency, TsunamiStageArguments)

WARPMARK_BODY void tsunami_keep_stage(TsunamiStageArguments s, Index triangle, Index row) {
  (void)row;
  tsunami_store_state(tsunami_load_state(s.state + triangle, s.pitch), s.step_start + triangle, s.pitch);
}
WARPMARK_LOOP(tsunami_keep_stage, TsunamiStageArguments)

WARPMARK_BODY void tsunami_update_stage(TsunamiStageArguments s, Index triangle, Index row) {
  (void)row;
  const TsunamiUpdate update = tsunami_update(tsunami_load_state(s.state + triangle, s.pitch),
                                              tsunami_load_state(s.rates + triangle, s.pitch),
                                              s.bed[triangle], s.dt, s.drag, s.dry_depth);
  tsunami_store_state(update.state, s.state + triangle, s.pitch);
  if (update.added > 0) s.added[triangle] += s.share * update.added;
}
WARPMARK_LOOP(tsunami_update_stage, TsunamiStageArguments)

WARPMARK_BODY void tsunami_average_stage(TsunamiStageArguments s, Index triangle, Index row) {
  (void)row;
  const TsunamiState mean = tsunami_average(tsunami_load_state(s.state + triangle, s.pitch),
                                            tsunami_load_state(s.step_start + triangle, s.pitch));
  tsunami_store_state(mean, s.state + triangle, s.pitch);
}
WARPMARK_LOOP(tsunami_average_stage, TsunamiStageArguments)

typedef struct {
  WARPMARK_GLOBAL const double* state;
  WARPMARK_GLOBAL const int* numbers;
  WARPMARK_GLOBAL const int* gauges;
  WARPMARK_GLOBAL double* series;
  /// Each gauge's highest stage, and its time.
  WARPMARK_GLOBAL double* peaks;
  WARPMARK_GLOBAL double* frames;
  Index pitch, triangle_count, gauge_count;
  /// Negative where none is due.
  Index sample, frame;
  double time;
} TsunamiRecordArguments;

WARPMARK_BODY void tsunami_read_gauge(TsunamiRecordArguments r, Index gauge, Index row) {
  (void)row;
  const double stage = r.state[r.gauges[gauge]];
  if (r.sample >= 0) r.series[r.sample * r.gauge_count + gauge] = stage;
  if (r.sample == 0 || stage > r.peaks[2 * gauge] + TSUNAMI_LEAST_RISE) {
    r.peaks[2 * gauge] = stage;
    r.peaks[2 * gauge + 1] = r.time;
  }
}
WARPMARK_LOOP(tsunami_read_gauge, TsunamiRecordArguments)

WARPMARK_BODY void tsunami_write_frame(TsunamiRecordArguments r, Index triangle, Index row) {
  (void)row;
  tsunami_store_state(tsunami_load_state(r.state + triangle, r.pitch),
                      r.frames + 3 * r.frame * r.triangle_count + r.numbers[triangle], r.triangle_count);
}
WARPMARK_LOOP(tsunami_write_frame, TsunamiRecordArguments)

// NOLINTEND(modernize-*)
#endif
