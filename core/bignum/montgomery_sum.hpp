// The running sum of a Montgomery product by coarsely integrated operand scanning (CIOS: Koç, Acar and
// Kaliski, 1996). Each row adds a * b for one limb b, adds the multiple of the modulus that clears the lowest
// limb, and drops that limb. The N limbs may be a whole number, or one thread's slice of a longer one.
#pragma once

#include "core/bignum/integer.hpp"

namespace freshet {

// With W = 2^32, the sum is loose_ + even_ + W * odd_. A wide multiply-add needs an aligned pair of
// registers, so products that start at an even limb are kept apart from those that start at an odd one.
// Dropping a limb swaps the two roles, and costs no instruction. Limb N of each only counts carries, and
// stays below 8.
template <int N>
class MontgomerySum {
  static_assert(N % 2 == 0);

 public:
  MontgomerySum() = default;
  explicit FRESHET_HD MontgomerySum(const Limbs<N>& start) : even_(resized<N + 1>(start)) {}

  FRESHET_HD void add_row(const Limbs<N>& a, std::uint32_t b) {
    add_products(even_, CarryChain(), a, 0, b);
    add_products(odd_, CarryChain(), a, 1, b);
  }

  // Row k of a square: b * (a[k] W^k + 2 * (the limbs of a above k)). The limbs below k have met b in their
  // own rows. The bit that the doubling pushes out is left to add_at_top(square_row_overflow()).
  FRESHET_HD void add_square_row(const Limbs<N>& a, int k, std::uint32_t b) {
    Limbs<N> factor = shifted_left(a, 1);
    factor[k] = a[k];
    if (k + 1 < N) factor[k + 1] = a[k + 1] << 1;
    add_products(even_, CarryChain(), factor, k + k % 2, b);
    add_products(odd_, CarryChain(), factor, k + 1 - k % 2, b);
  }

  static FRESHET_HD std::uint32_t square_row_overflow(const Limbs<N>& a, int k, std::uint32_t b) {
    return k + 1 < N && a[N - 1] >> (kLimbBits - 1) != 0 ? b : 0;
  }

  [[nodiscard]] FRESHET_HD std::uint32_t lowest_limb() const { return even_[0] + loose_; }

  // Adds quotient * modulus, then removes the lowest limb and returns it.
  FRESHET_HD std::uint32_t reduce_row(const Limbs<N>& modulus, std::uint32_t quotient) {
    CarryChain from_loose;
    even_[0] = from_loose.add(even_[0], loose_);
    add_products(odd_, from_loose, modulus, 1, quotient);
    add_products(even_, CarryChain(), modulus, 0, quotient);

    const Limbs<N + 1> old_even = even_;
    loose_ = old_even[1];
    even_ = odd_;
    FRESHET_UNROLL
    for (int i = 0; i <= N; ++i) odd_[i] = i + 2 <= N ? old_even[i + 2] : 0;
    return old_even[0];
  }

  // Adds limb * W^(N - 1). At most twice, straight after reduce_row().
  FRESHET_HD void add_at_top(std::uint32_t limb) {
    CarryChain chain;
    odd_[N - 2] = chain.add(odd_[N - 2], limb);
    odd_[N - 1] = chain.add(odd_[N - 1], 0);
  }

  // After reduce_row().
  [[nodiscard]] FRESHET_HD Limbs<N + 1> total() const {
    Limbs<N + 1> sum;
    CarryChain chain;
    FRESHET_UNROLL
    for (int i = 0; i <= N; ++i) sum[i] = chain.add(even_[i], i == 0 ? loose_ : odd_[i - 1]);
    return sum;
  }

 private:
  // Every second limb of `a` from `first` on, times b.
  static FRESHET_HD void add_products(Limbs<N + 1>& sum, CarryChain chain, const Limbs<N>& a, int first,
                                      std::uint32_t b) {
    FRESHET_UNROLL
    for (int i = 0; i < N; i += 2) {
      if (i + 1 >= first) chain.add_product(sum[i], sum[i + 1], a[i + first % 2], b);
    }
    sum[N] = chain.add(sum[N], 0);
  }

  Limbs<N + 1> even_ = {};
  Limbs<N + 1> odd_ = {};
  std::uint32_t loose_ = 0;
};

}  // namespace freshet
