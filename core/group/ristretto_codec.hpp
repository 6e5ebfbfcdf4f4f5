// The ristretto255 maps between curve points and field elements (RFC 9496, section 4), over any field
// that edwards.hpp accepts. Variable time: every input is public.
//
// Beyond the arithmetic, `Fe` supplies unary minus, ==, and is_negative (the low bit of the canonical
// value). Unary minus returns a value as short as a product.
#pragma once

#include "core/group/edwards.hpp"

namespace freshet::ristretto {

template <class Fe>
struct Constants {
  static FRESHET_HD Fe zero() { return Fe::from_words(0, 0, 0, 0); }
  static FRESHET_HD Fe one() { return Fe::from_words(1, 0, 0, 0); }
  static FRESHET_HD Fe d() {
    return Fe::from_words(0x75eb4dca135978a3, 0x700a4d4141d8ab, 0x8cc740797779e898, 0x52036cee2b6ffe73);
  }
  static FRESHET_HD Fe sqrt_m1() {
    return Fe::from_words(0xc4ee1b274a0ea0b0, 0x2f431806ad2fe478, 0x2b4d00993dfbd7a7, 0x2b8324804fc1df0b);
  }
  static FRESHET_HD Fe sqrt_ad_minus_one() {
    return Fe::from_words(0x7e97f6a0497b2e1b, 0xaf9d8e0c1b7854bd, 0xf3cfcc931f5d1fd, 0x376931bf2b8348ac);
  }
  static FRESHET_HD Fe invsqrt_a_minus_d() {
    return Fe::from_words(0x99c8fdaa805d40ea, 0x9d2f16175a4172be, 0x16c27b91fe01d840, 0x786c8905cfaffca2);
  }
};

template <class Fe>
FRESHET_HD Fe absolute(const Fe& value) {
  return is_negative(value) ? -value : value * Constants<Fe>::one();
}

template <class Fe>
struct Root {
  bool was_square;
  Fe value;
};

// The non-negative root of u/v, or of sqrt(-1) u/v when u/v is no square.
template <class Fe>
FRESHET_HD Root<Fe> sqrt_ratio_m1(const Fe& u, const Fe& v) {
  const Fe i = Constants<Fe>::sqrt_m1();
  const Fe v3 = square(v) * v;
  Fe root = u * v3 * edwards::power_p58(u * square(v3) * v);
  const Fe check = v * square(root);
  const bool flipped = check == -u;
  if (flipped || check == -u * i) root = root * i;
  return {flipped || check == u, absolute(root)};
}

// `s` is canonical. False when it encodes no element; otherwise `point` is affine.
template <class Fe>
FRESHET_HD bool decode_point(const Fe& s, edwards::Point<Fe>& point) {
  const Fe one = Constants<Fe>::one();
  const Fe ss = square(s);
  const Fe u1 = one - ss;
  const Fe u2 = one + ss;
  const Fe u2_squared = square(u2);
  const Fe v = -(Constants<Fe>::d() * square(u1) + u2_squared);
  const Root<Fe> invsqrt = sqrt_ratio_m1(one, v * u2_squared);
  const Fe den_x = invsqrt.value * u2;
  const Fe x = absolute((s + s) * den_x);
  const Fe y = u1 * invsqrt.value * den_x * v;
  point = {x, y, one, x * y};
  return !is_negative(s) && invsqrt.was_square && !is_negative(point.t) && !(y == Constants<Fe>::zero());
}

template <class Fe>
FRESHET_HD Fe encode_point(const edwards::Point<Fe>& p) {
  using K = Constants<Fe>;
  const Fe u1 = (p.z + p.y) * (p.z - p.y);
  const Fe u2 = p.x * p.y;
  const Fe invsqrt = sqrt_ratio_m1(K::one(), u1 * square(u2)).value;
  const Fe den1 = invsqrt * u1;
  const Fe den2 = invsqrt * u2;
  const Fe z_inverse = den1 * den2 * p.t;
  const bool rotate = is_negative(p.t * z_inverse);
  const Fe x = rotate ? p.y * K::sqrt_m1() : p.x;
  const Fe y = rotate ? p.x * K::sqrt_m1() : p.y;
  const Fe den_inverse = rotate ? den1 * K::invsqrt_a_minus_d() : den2;
  return absolute(den_inverse * (is_negative(x * z_inverse) ? p.z + y : p.z - y));
}

// The RFC's MAP: one half of the one-way map.
template <class Fe>
FRESHET_HD edwards::Point<Fe> elligator(const Fe& t) {
  using K = Constants<Fe>;
  const Fe one = K::one();
  const Fe r = K::sqrt_m1() * square(t);
  const Fe u = (r + one) * (one - square(K::d()));
  const Fe v = -(one + r * K::d()) * (r + K::d());
  const Root<Fe> root = sqrt_ratio_m1(u, v);
  const Fe s = root.was_square ? root.value : -absolute(root.value * t);
  const Fe c = root.was_square ? -one : r;
  const Fe n = c * (r - one) * square(K::d() - one) - v;
  const Fe ss = square(s);
  return edwards::from_completed((s + s) * v, one + ss, n * K::sqrt_ad_minus_one(), one - ss);
}

}  // namespace freshet::ristretto
