// An element of GF(2^255 - 19) in each lane, cut into N limbs: the part that needs no multiplier.
#pragma once

#include <cassert>

#include "core/simd/lanes.hpp"

namespace freshet::FRESHET_LANES_NAMESPACE {

template <unsigned N>
struct alignas(sizeof(Lanes)) FeLimbs {
  static constexpr unsigned kLimbs = N;

  Lanes limb[N];

  static constexpr unsigned start(unsigned i) { return (255 * i + N - 1) / N; }
  static constexpr unsigned width(unsigned i) { return start(i + 1) - start(i); }

  // Ignores bit 255.
  FRESHET_LANES_INLINE static FeLimbs from_quads(const Quads& value) {
    FeLimbs result;
    FRESHET_UNROLL
    for (unsigned i = 0; i < N; ++i) result.limb[i] = bits_of(value, start(i), width(i));
    return result;
  }

  // The same in every lane.
  FRESHET_LANES static FeLimbs from_words(std::uint64_t w0, std::uint64_t w1, std::uint64_t w2,
                                          std::uint64_t w3) {
    return from_quads({{splat(w0), splat(w1), splat(w2), splat(w3)}});
  }

  // Every limb passes its excess up at once. That of the top limb is left out.
  [[nodiscard]] FRESHET_LANES_INLINE FeLimbs carried_but_for_top() const {
    FeLimbs result;
    FRESHET_UNROLL
    for (unsigned i = 0; i < N; ++i) {
      result.limb[i] = low_bits(limb[i], width(i));
      if (i > 0) result.limb[i] += limb[i - 1] >> width(i - 1);
    }
    return result;
  }

  [[nodiscard]] FRESHET_LANES_INLINE Lanes top_carry() const { return limb[N - 1] >> width(N - 1); }

  // The multiple must keep every limb from going below zero.
  [[nodiscard]] FRESHET_LANES_INLINE FeLimbs plus_multiple_of_p_minus(std::uint64_t multiple,
                                                                      const FeLimbs& other) const {
    FeLimbs result;
    FRESHET_UNROLL
    for (unsigned i = 0; i < N; ++i) {
      const Lanes negated = multiple * ((std::uint64_t{1} << width(i)) - (i == 0 ? 19 : 1)) - other.limb[i];
      assert(!any(negated >> 63));
      result.limb[i] = limb[i] + negated;
    }
    return result;
  }

  FRESHET_LANES FeLimbs operator+(const FeLimbs& other) const {
    FeLimbs sum;
    FRESHET_UNROLL
    for (unsigned i = 0; i < N; ++i) sum.limb[i] = limb[i] + other.limb[i];
    return sum;
  }
};

}  // namespace freshet::FRESHET_LANES_NAMESPACE
