// Points of -x^2 + y^2 = 1 + d x^2 y^2 over GF(2^255 - 19), by the complete formulas of Hisil, Wong,
// Carter and Dawson. `Fe` is the field: the CPU and the GPU each bring the limbs that suit them.
//
// For fields that carry lazily: every coordinate is a product or a constant, and an operand of a
// product is a sum or difference of at most four such values, of which at most one is subtracted.
#pragma once

#include "core/util/portability.hpp"

namespace freshet::edwards {

template <class Fe>
FRESHET_HD Fe twice_d() {
  return Fe::from_words(0xebd69b9426b2f159, 0xe0149a8283b156, 0x198e80f2eef3d130, 0x2406d9dc56dffce7);
}

// Extended coordinates: the point (x/z, y/z), with t = xy/z.
template <class Fe>
struct Point {
  Fe x, y, z, t;

  static FRESHET_HD Point identity() {
    const Fe zero = Fe::from_words(0, 0, 0, 0);
    const Fe one = Fe::from_words(1, 0, 0, 0);
    return {zero, one, one, zero};
  }
};

// An affine point, laid out so that adding it takes seven products.
template <class Fe>
struct Addend {
  Fe y_plus_x, y_minus_x, xy2d;

  static FRESHET_HD Addend from_affine(const Fe& x, const Fe& y) {
    return {y + x, y - x, x * y * twice_d<Fe>()};
  }
};

// The last step of every formula below.
template <class Fe>
FRESHET_HD Point<Fe> from_completed(const Fe& e, const Fe& f, const Fe& g, const Fe& h) {
  return {e * f, g * h, f * g, e * h};
}

template <class Fe>
FRESHET_HD Point<Fe> add(const Point<Fe>& p, const Addend<Fe>& q) {
  const Fe a = (p.y - p.x) * q.y_minus_x;
  const Fe b = (p.y + p.x) * q.y_plus_x;
  const Fe c = p.t * q.xy2d;
  const Fe d = p.z + p.z;
  return from_completed(b - a, d - c, d + c, b + a);
}

template <class Fe>
FRESHET_HD Point<Fe> subtract(const Point<Fe>& p, const Addend<Fe>& q) {
  const Fe a = (p.y - p.x) * q.y_plus_x;
  const Fe b = (p.y + p.x) * q.y_minus_x;
  const Fe c = p.t * q.xy2d;
  const Fe d = p.z + p.z;
  return from_completed(b - a, d + c, d - c, b + a);
}

template <class Fe>
FRESHET_HD Point<Fe> add(const Point<Fe>& p, const Point<Fe>& q) {
  const Fe a = (p.y - p.x) * (q.y - q.x);
  const Fe b = (p.y + p.x) * (q.y + q.x);
  const Fe c = p.t * q.t * twice_d<Fe>();
  const Fe d = (p.z + p.z) * q.z;
  return from_completed(b - a, d - c, d + c, b + a);
}

template <class Fe>
FRESHET_HD Point<Fe> twice(const Point<Fe>& p) {
  const Fe xx = square(p.x);
  const Fe yy = square(p.y);
  const Fe zz = square(p.z);
  const Fe h = xx + yy;
  const Fe g = xx - yy;
  return from_completed(h - square(p.x + p.y), zz + zz + g, g, h);
}

template <class Fe>
FRESHET_HD Fe square_repeatedly(Fe value, int times) {
  FRESHET_NO_UNROLL
  for (int i = 0; i < times; ++i) value = square(value);
  return value;
}

// z^((p - 5) / 8) = z^(2^252 - 3). `ones_k` is z^(2^k - 1).
template <class Fe>
FRESHET_HD Fe power_p58(const Fe& z) {
  const Fe ones_2 = square(z) * z;
  const Fe ones_5 = square(square_repeatedly(ones_2, 2) * ones_2) * z;
  const Fe ones_10 = square_repeatedly(ones_5, 5) * ones_5;
  const Fe ones_25 = square_repeatedly(square_repeatedly(ones_10, 10) * ones_10, 5) * ones_5;
  const Fe ones_50 = square_repeatedly(ones_25, 25) * ones_25;
  const Fe ones_125 = square_repeatedly(square_repeatedly(ones_50, 50) * ones_50, 25) * ones_25;
  const Fe ones_250 = square_repeatedly(ones_125, 125) * ones_125;
  return square_repeatedly(ones_250, 2) * z;
}

// z^(p - 2), as p - 2 = 8 (2^252 - 3) + 3.
template <class Fe>
FRESHET_HD Fe field_inverse(const Fe& z) {
  return square_repeatedly(power_p58(z), 3) * square(z) * z;
}

}  // namespace freshet::edwards
