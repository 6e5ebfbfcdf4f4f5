// Addition, subtraction and shifts of unsigned integers of a fixed size. limbs32.hpp has their product.
#pragma once

#include "core/field/limbs32.hpp"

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

}  // namespace freshet
