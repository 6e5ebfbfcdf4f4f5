// The GPU's counterpart of ProductSum: a sum over GF(q) in 32-bit limbs, reduced once at the end.
#pragma once

#include "core/field/scalar32.hpp"

namespace freshet {

// Spelled so, a pair stays in aligned registers across a loop. Otherwise the assembler copies it each time.
#ifdef __CUDA_ARCH__
FRESHET_HD Limbs<2> halves_of(std::uint64_t pair) {
  Limbs<2> halves;
  asm("mov.b64 {%0, %1}, %2;" : "=r"(halves[0]), "=r"(halves[1]) : "l"(pair));
  return halves;
}

FRESHET_HD std::uint64_t joined(const Limbs<2>& halves) {
  std::uint64_t pair;
  asm("mov.b64 %0, {%1, %2};" : "=l"(pair) : "r"(halves[0]), "r"(halves[1]));
  return pair;
}
#else
FRESHET_HD Limbs<2> halves_of(std::uint64_t pair) { return std::bit_cast<Limbs<2> >(pair); }
FRESHET_HD std::uint64_t joined(const Limbs<2>& halves) { return halves.pair(0); }
#endif

// Holds 2^28 terms. Words are below q; the cost of a term grows with the limbs of its weight.
template <int WeightLimbs>
class WeightedSum {
 public:
  FRESHET_HD void add(const Scalar32& word, const Limbs<WeightLimbs>& weight) {
    add_into(sum_, multiply(word, weight));
  }

  [[nodiscard]] FRESHET_HD Scalar32 reduce_to_limbs() const { return scalar32::reduced(sum_); }
  [[nodiscard]] FRESHET_HD Scalar reduce() const { return to_scalar(reduce_to_limbs()); }

 private:
  static_assert(WeightLimbs <= 8);

  Limbs<8 + WeightLimbs + 1> sum_{};
};

// The products of even and of odd limbs stay apart until the end, so a term is eight multiply-adds and two
// carries.
template <>
class WeightedSum<1> {
 public:
  FRESHET_HD void add(const Scalar32& word, const Limbs<1>& weight) {
    FRESHET_UNROLL
    for (int parity = 0; parity < 2; ++parity) {
      CarryChain chain;
      FRESHET_UNROLL
      for (int i = 0; i < 4; ++i) {
        std::uint64_t& pair = pairs_[parity][i];
        Limbs<2> sum = halves_of(pair);
        chain.add_product(sum[0], sum[1], word[2 * i + parity], weight[0]);
        pair = joined(sum);
      }
      carries_[parity] = chain.add(carries_[parity], 0);
    }
  }

  [[nodiscard]] FRESHET_HD Scalar32 reduce_to_limbs() const {
    Limbs<10> sums[2] = {};
    FRESHET_UNROLL
    for (int parity = 0; parity < 2; ++parity) {
      FRESHET_UNROLL
      for (int i = 0; i < 8; ++i) {
        sums[parity][parity + i] = static_cast<std::uint32_t>(pairs_[parity][i / 2] >> (32 * (i % 2)));
      }
      sums[parity][parity + 8] = carries_[parity];
    }
    add_into(sums[0], sums[1]);
    return scalar32::reduced(sums[0]);
  }

  [[nodiscard]] FRESHET_HD Scalar reduce() const { return to_scalar(reduce_to_limbs()); }

 private:
  std::uint64_t pairs_[2][4] = {};
  std::uint32_t carries_[2] = {};
};

}  // namespace freshet
