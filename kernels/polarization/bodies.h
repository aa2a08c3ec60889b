// The equations of a polarisation camera's pipeline, one output pixel at a time. `polarization.hpp` has the
// contract. They are free of branches on pixel values, so that a compiler can vectorise loops over them.
#ifndef WARPMARK_POLARIZATION_BODIES_H
#define WARPMARK_POLARIZATION_BODIES_H

#include "kernels/runtime/body.h"

// NOLINTBEGIN(modernize-*, readability-use-std-min-max)

typedef struct {
  /// Of a raw frame.
  int width;
  int height;
  /// Of each result.
  int columns;
  int rows;
  /// Whether a raw pixel has 16 bits.
  int is_wide;
  int is_bilinear;
  /// 1 where the frame starts at an odd column or row of the sensor.
  int column_phase;
  int row_phase;
} PolarizationFormat;

typedef struct {
  WARPMARK_GLOBAL const unsigned char* raw;
  WARPMARK_GLOBAL float* s0;
  WARPMARK_GLOBAL float* s1;
  WARPMARK_GLOBAL float* s2;
  WARPMARK_GLOBAL float* dolp;
  WARPMARK_GLOBAL float* aolp;
  WARPMARK_GLOBAL unsigned char* colour;
  PolarizationFormat format;
} PolarizationArguments;

/// The intensity behind a pixel's own polariser, and behind those of its three kinds of neighbour.
typedef struct {
  int own;
  int across;
  int down;
  int diagonal;
} PolarizationCell;

typedef struct {
  float s0;
  float s1;
  float s2;
} PolarizationStokes;

typedef struct {
  int red;
  int green;
  int blue;
} PolarizationColour;

WARPMARK_BODY int polarization_level(WARPMARK_GLOBAL const unsigned char* raw, int is_wide, Index at) {
  return is_wide != 0 ? ((WARPMARK_GLOBAL const unsigned short*)raw)[at] : raw[at];
}

/// The sum of the two raw pixels that lie `step` either side of `at`.
WARPMARK_BODY int polarization_pair(WARPMARK_GLOBAL const unsigned char* raw, int is_wide, Index at,
                                    Index step) {
  return polarization_level(raw, is_wide, at - step) + polarization_level(raw, is_wide, at + step);
}

WARPMARK_BODY PolarizationCell polarization_demosaic(WARPMARK_GLOBAL const unsigned char* raw,
                                                     PolarizationFormat format, Index at) {
  const int wide = format.is_wide;
  const Index width = format.width;
  PolarizationCell cell;
  cell.own = polarization_level(raw, wide, at);
  if (format.is_bilinear != 0) {
    cell.across = (polarization_pair(raw, wide, at, 1) + 1) >> 1;
    cell.down = (polarization_pair(raw, wide, at, width) + 1) >> 1;
    cell.diagonal =
        (polarization_pair(raw, wide, at - 1, width) + polarization_pair(raw, wide, at + 1, width) + 2) >> 2;
  } else {
    cell.across = polarization_level(raw, wide, at + 1);
    cell.down = polarization_level(raw, wide, at + width);
    cell.diagonal = polarization_level(raw, wide, at + width + 1);
  }
  return cell;
}

/// For the raw pixel `at`, which lies at (`x`, `y`) of its frame. On the sensor, even rows alternate between
/// 90 and 45 degrees and odd rows between 135 and 0, so diagonal neighbours have crossed polarisers.
WARPMARK_BODY PolarizationStokes polarization_stokes(WARPMARK_GLOBAL const unsigned char* raw,
                                                     PolarizationFormat format, Index at, int x, int y) {
  const PolarizationCell cell = polarization_demosaic(raw, format, at);
  const int odd_column = (x ^ format.column_phase) & 1;
  const int odd_row = (y ^ format.row_phase) & 1;
  const int own_pair = odd_column != 0 ? cell.own - cell.diagonal : cell.diagonal - cell.own;
  const int other_pair = odd_column != 0 ? cell.down - cell.across : cell.across - cell.down;
  PolarizationStokes stokes;
  stokes.s0 = 0.5F * (float)(cell.own + cell.across + cell.down + cell.diagonal);
  stokes.s1 = (float)(odd_column == odd_row ? own_pair : other_pair);
  stokes.s2 = (float)(odd_column == odd_row ? other_pair : own_pair);
  return stokes;
}

/// The raw column or row that a result's is taken at, in a frame that has `extent` of them.
WARPMARK_BODY int polarization_source(PolarizationFormat format, int place, int extent) {
  if (format.is_bilinear == 0) return 2 * place;
  return place < 1 ? 1 : place > extent - 2 ? extent - 2 : place;
}

/// Where a batch's pixel is. `line` counts the rows of all of its results.
typedef struct {
  Index at;
  int x;
  int y;
} PolarizationPlace;

WARPMARK_BODY PolarizationPlace polarization_place(PolarizationFormat format, int column, unsigned line) {
  const unsigned frame = line / (unsigned)format.rows;
  PolarizationPlace place;
  place.x = polarization_source(format, column, format.width);
  place.y = polarization_source(format, (int)(line - frame * format.rows), format.height);
  place.at = ((Index)frame * format.height + place.y) * format.width + place.x;
  return place;
}

WARPMARK_BODY float polarization_least(float a, float b) { return a < b ? a : b; }
WARPMARK_BODY float polarization_most(float a, float b) { return a > b ? a : b; }

/// S1 and S2 are whole numbers and S0 is a half of one, so the floors change nothing but zeros, for which a
/// GPU's square root and division take a slow path.
WARPMARK_BODY float polarization_degree(PolarizationStokes stokes) {
  const float square = stokes.s1 * stokes.s1 + stokes.s2 * stokes.s2;
  return polarization_least(square, 1) *
         (sqrt(polarization_most(square, 1)) / polarization_most(stokes.s0, 0.5F));
}

/// The polynomial is the minimax fit of atan(t) / t on [0, 1], with a relative error of 1e-7.
WARPMARK_BODY float polarization_angle(PolarizationStokes stokes) {
  const float quarter_turn = 1.57079633F;
  const float along = fabs(stokes.s1);
  const float across = fabs(stokes.s2);
  const float t =
      polarization_least(along, across) * (1 / polarization_most(polarization_most(along, across), 1));
  const float square = t * t;
  const float fourth = square * square;
  // Estrin's scheme has half the latency of Horner's.
  const float low = (0.999999901F - 0.33331991F * square) + fourth * (0.199697269F - 0.14019495F * square);
  const float high =
      (0.0991432702F - 0.059486836F * square) + fourth * (0.0242526951F - 0.00469335297F * square);
  const float in_octant = 0.5F * t * (low + fourth * fourth * high);
  const float in_quadrant = across > along ? 0.5F * quarter_turn - in_octant : in_octant;
  const float in_half = stokes.s1 < 0 ? quarter_turn - in_quadrant : in_quadrant;
  return stokes.s2 < 0 ? 2 * quarter_turn - in_half : in_half;
}

WARPMARK_BODY int polarization_channel(float depth, float ramp) {
  return (int)(255.5F - depth * polarization_least(polarization_most(ramp, 0), 1));
}

/// The hue goes once round in half a turn of the angle, and the saturation is the degree.
WARPMARK_BODY PolarizationColour polarization_colour(float degree, float angle) {
  const float sextant = angle * 1.90985932F;
  const float depth = 255 * polarization_least(degree, 1);
  PolarizationColour colour;
  colour.red = polarization_channel(depth, 2 - fabs(sextant - 3));
  colour.green = polarization_channel(depth, fabs(sextant - 2) - 1);
  colour.blue = polarization_channel(depth, fabs(sextant - 4) - 1);
  return colour;
}

WARPMARK_BODY void polarization_pixel(PolarizationArguments p, Index column, Index line) {
  const PolarizationPlace place = polarization_place(p.format, (int)column, (unsigned)line);
  const PolarizationStokes stokes = polarization_stokes(p.raw, p.format, place.at, place.x, place.y);
  const float degree = polarization_degree(stokes);
  const float angle = polarization_angle(stokes);
  const PolarizationColour colour = polarization_colour(degree, angle);
  const Index i = line * p.format.columns + column;
  p.s0[i] = stokes.s0;
  p.s1[i] = stokes.s1;
  p.s2[i] = stokes.s2;
  p.dolp[i] = degree;
  p.aolp[i] = angle;
  p.colour[3 * i] = (unsigned char)colour.red;
  p.colour[3 * i + 1] = (unsigned char)colour.green;
  p.colour[3 * i + 2] = (unsigned char)colour.blue;
}
WARPMARK_LOOP(polarization_pixel, PolarizationArguments)

// NOLINTEND(modernize-*, readability-use-std-min-max)

#endif
