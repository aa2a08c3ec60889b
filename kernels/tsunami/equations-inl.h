// The physics of each stage, for one triangle or for a SIMD vector of them.
//
// Code for a SIMD target must be compiled for that target, so this file has no guard. `bodies.h` includes it
// for `double`. The includer supplies `TsunamiReal`, its arithmetic and comparisons, and:
//   tsunami_min(a, b), tsunami_max(a, b), tsunami_where(condition, a, b)
//   tsunami_inverse(x), tsunami_sqrt(x), tsunami_rough_inverse_cbrt(x), for positive normal numbers
// NOLINTBEGIN(modernize-use-using): OpenCL C reads this too.

/// The conserved quantities, or their rates of change.
typedef struct {
  TsunamiReal stage, x_momentum, y_momentum;
} TsunamiState;

/// At a centroid, or at the midpoint of an edge.
typedef struct {
  TsunamiReal stage, depth, u, v;
} TsunamiWater;

/// For each edge of a triangle, or for each of its neighbours.
typedef struct {
  TsunamiWater at[3];
} TsunamiTrio;

/// With the neighbours' values q0, q1 and q2, their plane rises from the centroid to the midpoint of edge i
/// by `ai (q1 - q0) + bi (q2 - q0)`. The three rises sum to zero.
typedef struct {
  TsunamiReal a0, b0, a1, b1;
} TsunamiWeights;

/// An edge's outward normal, times its length over the triangle's area. A triangle's three sum to zero.
typedef struct {
  TsunamiReal x, y;
} TsunamiNormal;

typedef struct {
  TsunamiNormal of[3];
} TsunamiNormals;

typedef struct {
  TsunamiState state;
  /// The depth that was added to keep the stage from falling below the bed.
  TsunamiReal added;
} TsunamiUpdate;

typedef struct {
  TsunamiState rate;
  /// The square of the fastest wave's speed over the triangle's radius, which limits the time step.
  TsunamiReal urgency;
} TsunamiChange;

WARPMARK_BODY TsunamiReal tsunami_min3(TsunamiReal a, TsunamiReal b, TsunamiReal c) {
  return tsunami_min(tsunami_min(a, b), c);
}

WARPMARK_BODY TsunamiReal tsunami_max3(TsunamiReal a, TsunamiReal b, TsunamiReal c) {
  return tsunami_max(tsunami_max(a, b), c);
}

/// Each of two rounds raises the error to the fourth power. A library's root is a slow call, or has no SIMD
/// form.
WARPMARK_BODY TsunamiReal tsunami_cbrt(TsunamiReal x) {
  const TsunamiReal rough = tsunami_rough_inverse_cbrt(x);
  const TsunamiReal far = 1.0 - x * rough * (rough * rough);
  const TsunamiReal inverse = rough + rough * far * (1.0 / 3 + far * (2.0 / 9 + far * (14.0 / 81)));
  const TsunamiReal root = x * inverse * inverse;
  const TsunamiReal miss = 1.0 - root * inverse;
  return root + root * miss * (2.0 / 3 + miss * (5.0 / 9 + miss * (40.0 / 81)));
}

WARPMARK_BODY TsunamiWater tsunami_water(TsunamiState state, TsunamiReal bed, double dry_depth) {
  const TsunamiReal depth = state.stage - bed;
  const TsunamiReal per_depth = tsunami_where(depth > dry_depth, tsunami_inverse(depth + TSUNAMI_TINY), 0.0);
  const TsunamiWater water = {state.stage, depth, state.x_momentum * per_depth, state.y_momentum * per_depth};
  return water;
}

/// Stops a dry triangle, and a wet one among dry ones. `wettest` is the greatest depth of a real neighbour.
WARPMARK_BODY TsunamiReal tsunami_protect(TsunamiReal motion, TsunamiReal depth, TsunamiReal wettest,
                                          double dry_depth) {
  return tsunami_where(depth > dry_depth, tsunami_where(wettest < dry_depth, 0.0, motion), 0.0);
}

/// Falls from 1 in open water to 0 beside a shoreline, where the scheme is of first order.
WARPMARK_BODY TsunamiReal tsunami_openness(TsunamiReal depth, TsunamiTrio around, double dry_depth) {
  const TsunamiReal least =
      tsunami_min(tsunami_min3(around.at[0].depth, around.at[1].depth, around.at[2].depth), depth);
  const TsunamiReal most =
      tsunami_max(tsunami_max3(around.at[0].depth, around.at[1].depth, around.at[2].depth), depth);
  const TsunamiReal own_divisor = tsunami_max(depth, 1e-6);
  const TsunamiReal most_divisor = tsunami_max(most, 1e-6);
  const TsunamiReal evenness =
      tsunami_min(least * most_divisor, depth * own_divisor) * tsunami_inverse(own_divisor * most_divisor);
  const TsunamiReal wetness = 1.2 * (least - dry_depth) * tsunami_inverse(least + dry_depth);
  return tsunami_max(tsunami_min3(5.0 * evenness - 0.5, wetness, 1.0), 0.0);
}

typedef struct {
  TsunamiReal at[3];
} TsunamiEdgeValues;

/// Only the greatest rise and the greatest fall can bind, so one division serves all three edges.
WARPMARK_BODY TsunamiEdgeValues tsunami_limited(TsunamiReal own, TsunamiReal q0, TsunamiReal q1,
                                                TsunamiReal q2, TsunamiWeights weights, TsunamiReal beta) {
  const TsunamiReal rise0 = weights.a0 * (q1 - q0) + weights.b0 * (q2 - q0);
  const TsunamiReal rise1 = weights.a1 * (q1 - q0) + weights.b1 * (q2 - q0);
  const TsunamiReal rise2 = -rise0 - rise1;
  const TsunamiReal rise = tsunami_max3(rise0, rise1, rise2);
  const TsunamiReal fall = -tsunami_min3(rise0, rise1, rise2);
  const TsunamiReal room =
      tsunami_min((tsunami_max3(q0, q1, q2) - own) * fall, (own - tsunami_min3(q0, q1, q2)) * rise);
  const TsunamiReal ratio = tsunami_max(room, 0.0) * tsunami_inverse(rise * fall + TSUNAMI_TINY);
  const TsunamiReal share = tsunami_min(beta * tsunami_min(ratio, 1000.0), 1.0);
  const TsunamiEdgeValues values = {{own + share * rise0, own + share * rise1, own + share * rise2}};
  return values;
}

/// In `around` the triangle stands in for a missing neighbour. The neighbours' velocities need not be
/// protected: one that would be stopped lies beside a dry triangle, which takes no gradient.
WARPMARK_BODY TsunamiTrio tsunami_reconstruct(TsunamiWater own, TsunamiTrio around, TsunamiWeights weights,
                                              double beta, double dry_depth) {
  const TsunamiReal open = beta * tsunami_openness(own.depth, around, dry_depth);
  const TsunamiWater a = around.at[0];
  const TsunamiWater b = around.at[1];
  const TsunamiWater c = around.at[2];
  const TsunamiEdgeValues stage = tsunami_limited(own.stage, a.stage, b.stage, c.stage, weights, open);
  const TsunamiEdgeValues depth = tsunami_limited(own.depth, a.depth, b.depth, c.depth, weights, open);
  const TsunamiEdgeValues u = tsunami_limited(own.u, a.u, b.u, c.u, weights, open);
  const TsunamiEdgeValues v = tsunami_limited(own.v, a.v, b.v, c.v, weights, open);
  const TsunamiTrio edges = {{{stage.at[0], depth.at[0], u.at[0], v.at[0]},
                              {stage.at[1], depth.at[1], u.at[1], v.at[1]},
                              {stage.at[2], depth.at[2], u.at[2], v.at[2]}}};
  return edges;
}

WARPMARK_BODY TsunamiNormals tsunami_normals(TsunamiReal x0, TsunamiReal y0, TsunamiReal x1, TsunamiReal y1) {
  const TsunamiNormals normals = {{{x0, y0}, {x1, y1}, {-x0 - x1, -y0 - y1}}};
  return normals;
}

WARPMARK_BODY TsunamiReal tsunami_square(TsunamiNormal normal) {
  return normal.x * normal.x + normal.y * normal.y;
}

/// What flows out through one edge, by the central-upwind flux between hydrostatically reconstructed states.
/// The flux is linear in the normal's length, so neither a unit normal nor a rotation is needed; `urgency` is
/// the square of the fastest speed times that length.
WARPMARK_BODY TsunamiChange tsunami_outflow(TsunamiWater centre, TsunamiWater in, TsunamiWater out,
                                            TsunamiNormal normal) {
  const TsunamiReal sill = tsunami_max(in.stage - in.depth, out.stage - out.depth);
  const TsunamiReal in_depth = tsunami_max(in.stage - sill, 0.0);
  const TsunamiReal out_depth = tsunami_max(out.stage - sill, 0.0);
  const TsunamiReal in_speed = in.u * normal.x + in.v * normal.y;
  const TsunamiReal out_speed = out.u * normal.x + out.v * normal.y;
  const TsunamiReal gravity = TSUNAMI_GRAVITY * tsunami_square(normal);
  const TsunamiReal in_wave = tsunami_sqrt(gravity * in_depth + TSUNAMI_TINY);
  const TsunamiReal out_wave = tsunami_sqrt(gravity * out_depth + TSUNAMI_TINY);
  const TsunamiReal outward = tsunami_max3(in_speed + in_wave, out_speed + out_wave, 0.0);
  const TsunamiReal inward = tsunami_min3(in_speed - in_wave, out_speed - out_wave, 0.0);

  const TsunamiReal per_spread = tsunami_inverse(outward - inward);
  const TsunamiReal leaving = outward * per_spread * in_depth * (in_speed - inward);
  const TsunamiReal entering = inward * per_spread * out_depth * (out_speed - outward);
  // The pressure of the centroid's depth sums to zero over the edges. Without it, what is left of the
  // pressure and the bed's slope is exactly zero in still water.
  const TsunamiReal pressure = 0.5 * TSUNAMI_GRAVITY *
                               (inward * per_spread * (in_depth - out_depth) * (in_depth + out_depth) +
                                (in.stage - centre.stage) * (in.depth + centre.depth));
  const TsunamiReal fastest = tsunami_max(outward, -inward);
  const TsunamiChange outflow = {{leaving - entering, leaving * in.u - entering * out.u + pressure * normal.x,
                                  leaving * in.v - entering * out.v + pressure * normal.y},
                                 fastest * fastest};
  return outflow;
}

/// `urgency_scale` is one over the product of the squares of the radius and of the three normals.
WARPMARK_BODY TsunamiChange tsunami_change(TsunamiWater centre, TsunamiTrio inside, TsunamiTrio outside,
                                           TsunamiNormals normals, TsunamiReal urgency_scale) {
  const TsunamiChange a = tsunami_outflow(centre, inside.at[0], outside.at[0], normals.of[0]);
  const TsunamiChange b = tsunami_outflow(centre, inside.at[1], outside.at[1], normals.of[1]);
  const TsunamiChange c = tsunami_outflow(centre, inside.at[2], outside.at[2], normals.of[2]);
  const TsunamiState rate = {-a.rate.stage - b.rate.stage - c.rate.stage,
                             -a.rate.x_momentum - b.rate.x_momentum - c.rate.x_momentum,
                             -a.rate.y_momentum - b.rate.y_momentum - c.rate.y_momentum};
  const TsunamiReal a_square = tsunami_square(normals.of[0]);
  const TsunamiReal b_square = tsunami_square(normals.of[1]);
  const TsunamiReal c_square = tsunami_square(normals.of[2]);
  const TsunamiReal urgency =
      urgency_scale * tsunami_max3(a.urgency * b_square * c_square, b.urgency * a_square * c_square,
                                   c.urgency * a_square * b_square);
  // Zero times anything that is not finite is NaN, which fails the comparison and so stops the run.
  const TsunamiReal zero_if_finite = 0.0 * (rate.stage + rate.x_momentum + rate.y_momentum);
  const TsunamiChange change = {rate, tsunami_where(zero_if_finite < 1.0, urgency, 1.0 / TSUNAMI_TINY)};
  return change;
}

/// An Euler stage with semi-implicit friction. `drag` is gravity times the square of Manning's coefficient.
WARPMARK_BODY TsunamiUpdate tsunami_update(TsunamiState old, TsunamiState rate, TsunamiReal bed, double dt,
                                           double drag, double dry_depth) {
  // A dry triangle has been stopped, so it loses nothing whatever its depth is taken to be.
  const TsunamiReal depth = tsunami_max(old.stage - bed, dry_depth);
  const TsunamiReal inertia = depth * depth * tsunami_cbrt(depth);
  const TsunamiReal momentum =
      tsunami_sqrt(old.x_momentum * old.x_momentum + old.y_momentum * old.y_momentum + TSUNAMI_TINY);
  const TsunamiReal loss = dt * drag * momentum;
  const TsunamiReal stage = old.stage + dt * rate.stage;
  const TsunamiReal kept = tsunami_where(stage < bed, 0.0, inertia * tsunami_inverse(inertia + loss));
  const TsunamiUpdate update = {
      {tsunami_where(stage < bed, bed, stage), (old.x_momentum + dt * rate.x_momentum) * kept,
       (old.y_momentum + dt * rate.y_momentum) * kept},
      tsunami_max(bed - stage, 0.0)};
  return update;
}

WARPMARK_BODY TsunamiState tsunami_average(TsunamiState a, TsunamiState b) {
  const TsunamiState mean = {0.5 * (a.stage + b.stage), 0.5 * (a.x_momentum + b.x_momentum),
                             0.5 * (a.y_momentum + b.y_momentum)};
  return mean;
}

// NOLINTEND(modernize-use-using)
