// The GPU's counterpart of ProductSum: a sum over GF(q) in 32-bit limbs, reduced once at the end.
#pragma once

#include "core/field/limbs32.hpp"
#include "core/field/scalar.hpp"

namespace freshet {

// Holds 2^28 terms. Words are below q; the cost of a term grows with the limbs of its weight.
template <int WeightLimbs>
class WeightedSum {
 public:
  FRESHET_HD void add(const Limbs<8>& word, const Limbs<WeightLimbs>& weight) {
    add_into(sum_, multiply(word, weight));
  }

  [[nodiscard]] FRESHET_HD Scalar reduce() const {
    std::uint64_t wide[9];
    FRESHET_UNROLL
    for (int i = 0; i < 9; ++i) wide[i] = sum_.pair(i);
    if constexpr (WeightLimbs == 1) {
      // Below 2^(253 + 32 + 28), so what lies above 2^252 fits one 64-bit limb.
      const Scalar low{{wide[0], wide[1], wide[2], wide[3] << 4 >> 4}};
      return fold_high_limb(low, wide[3] >> 60 | wide[4] << 4);
    } else {
      return ProductSum::from_limbs(wide).reduce();
    }
  }

 private:
  static_assert(WeightLimbs <= 8);

  Limbs<8 + WeightLimbs + 1> sum_{};
};

// The low limbs of a field element.
template <int N>
FRESHET_HD Limbs<N> low_limbs(const Scalar& value) {
  Limbs<N> limbs;
  FRESHET_UNROLL
  for (int i = 0; i < N; ++i) limbs[i] = static_cast<std::uint32_t>(value.limb[i / 2] >> (32 * (i % 2)));
  return limbs;
}

FRESHET_HD Scalar to_scalar(const Limbs<8>& limbs) {
  return {{limbs.pair(0), limbs.pair(1), limbs.pair(2), limbs.pair(3)}};
}

}  // namespace freshet
