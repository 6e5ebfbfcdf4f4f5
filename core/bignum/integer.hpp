// Sums, differences, shifts and long products of unsigned integers of a fixed size.
#pragma once

#include "core/field/limbs32.hpp"

// For loops over long numbers: a call costs little beside them, and a copy at each use much compile time.
#ifdef __CUDACC__
#define FRESHET_HD_CALLED __host__ __device__ __noinline__
#else
#define FRESHET_HD_CALLED
#endif

namespace freshet {

inline constexpr int kLimbBits = 32;

// The low N limbs, or all of them and zeros.
template <int N, int M>
FRESHET_HD Limbs<N> resized(const Limbs<M>& value) {
  Limbs<N> result;
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) result[i] = i < M ? value[i] : 0;
  return result;
}

// Limbs first to first + N - 1.
template <int N, int M>
FRESHET_HD Limbs<N> limbs_from(const Limbs<M>& value, int first) {
  Limbs<N> result;
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) result[i] = value[first + i];
  return result;
}

// sum += addend. Returns the carry, 0 or 1.
template <int N>
FRESHET_HD std::uint32_t add_with_carry(Limbs<N>& sum, const Limbs<N>& addend) {
  CarryChain chain;
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) sum[i] = chain.add(sum[i], addend[i]);
  return chain.add(0, 0);
}

// difference -= subtrahend. Returns the borrow, 0 or 1.
template <int N>
FRESHET_HD std::uint32_t subtract_with_borrow(Limbs<N>& difference, const Limbs<N>& subtrahend) {
  CarryChain chain;
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) difference[i] = chain.subtract(difference[i], subtrahend[i]);
  return chain.subtract(0, 0) & 1;
}

template <int N>
FRESHET_HD bool is_below(Limbs<N> a, const Limbs<N>& b) {
  return subtract_with_borrow(a, b) != 0;
}

// Without a branch, so that a warp stays together.
template <int N>
FRESHET_HD void assign_if(bool condition, Limbs<N>& target, const Limbs<N>& value) {
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) target[i] = condition ? value[i] : target[i];
}

template <int N>
FRESHET_HD void swap_limbs(Limbs<N>& a, Limbs<N>& b) {
  const Limbs<N> old_a = a;
  a = b;
  b = old_a;
}

// Modulo 2^(32 N). `bits` is below 32.
template <int N>
FRESHET_HD Limbs<N> shifted_left(const Limbs<N>& value, int bits) {
  Limbs<N> result;
  result[0] = value[0] << bits;
  FRESHET_UNROLL
  for (int i = 1; i < N; ++i) result[i] = value[i] << bits | value[i - 1] >> 1 >> (kLimbBits - 1 - bits);
  return result;
}

// `bits` is below 32. `above` is the limb that would come after the last.
template <int N>
FRESHET_HD Limbs<N> shifted_right(const Limbs<N>& value, int bits, std::uint32_t above = 0) {
  Limbs<N> result;
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) {
    result[i] = value[i] >> bits | (i + 1 < N ? value[i + 1] : above) << 1 << (kLimbBits - 1 - bits);
  }
  return result;
}

// value * 2^(32 limbs + bits), modulo 2^(32 N).
template <int N, int M>
FRESHET_HD Limbs<N> scaled_up(const Limbs<M>& value, int limbs, int bits) {
  Limbs<N> moved = {};
  FRESHET_NO_UNROLL
  for (int i = 0; i < M && i + limbs < N; ++i) moved[i + limbs] = value[i];
  return shifted_left(moved, bits);
}

// value / 2^(32 limbs + bits)
template <int N>
FRESHET_HD Limbs<N> scaled_down(const Limbs<N>& value, int limbs, int bits) {
  Limbs<N> moved = {};
  FRESHET_NO_UNROLL
  for (int i = limbs; i < N; ++i) moved[i - limbs] = value[i];
  return shifted_right(moved, bits);
}

// As multiply(), but with a loop over b, so that the code grows with N and not with N M.
template <int N, int M>
FRESHET_HD_CALLED Limbs<N + M> multiply_long(const Limbs<N>& a, const Limbs<M>& b) {
  Limbs<N + M> product;
  Limbs<N> high = {};
  FRESHET_NO_UNROLL
  for (int row = 0; row < M; ++row) {
    Limbs<N + 1> sum = multiply(a, Limbs<1>{b[row]});
    add_into(sum, high);
    product[row] = sum[0];
    high = limbs_from<N>(sum, 1);
  }
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) product[M + i] = high[i];
  return product;
}

}  // namespace freshet
